// Writes a captured buffer as .npy files, which only their owner can read.
#pragma once

#include "tuner/capture/arguments.hpp"

namespace tilesmith::capture {

// Makes an empty file. OutputFile keeps its mode. Throws JobError if it exists.
void create_private(const std::string& path);

inline std::string array_file(const CapturedBuffer& buffer, bool after) {
  return buffer.name + (after ? ".after.npy" : ".npy");
}

// What a launch did to a buffer.
struct Change {
  Integer elements = 0;
  std::string tolerance;  // As a manifest says it. Empty if the default one will do.
};

// Throws JobError for an output that no variant could match.
Change save_buffer(const CapturedBuffer& buffer, const std::string& folder, Reporter& reporter);

}  // namespace tilesmith::capture
