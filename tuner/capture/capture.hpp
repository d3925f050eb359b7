// Turns one launch of a running program into a manifest, with its real inputs and outputs.
#pragma once

#include "tuner/capture/recording.hpp"

namespace tilesmith::capture {

struct CaptureRequest : LaunchRequest {
  std::string source;  // A CUDA file, or a Python file with the kernel in a string.
  std::vector<std::string> include_paths;
  std::vector<std::string> definitions;  // NAME or NAME=VALUE, as the program was compiled.
  std::string folder = ".";
};

struct Capture {
  std::string manifest;
  std::string data_folder;
  Integer data_bytes = 0;
  std::vector<std::string> parameters;
};

// It overwrites nothing, and what it writes only its owner can read.
Capture capture_launch(const Invocation& program, const CaptureRequest& request, Reporter& reporter,
                       const std::stop_token& stop);

}  // namespace tilesmith::capture
