// What manifests may know about the device that a variant is built for.
#pragma once

#include <optional>
#include <string>

#include "generator/error.hpp"
#include "generator/tree.hpp"

namespace tilesmith {

class Vocabulary;

struct Target {
  std::string backend;       // cuda, hip or host
  std::string architecture;  // sm_90a, gfx942, x86_64
  Integer sm_count = 1;
};

// A typical device of an architecture, for work without one. Throws InputError for an unknown one.
Target typical_target(const std::string& architecture, const std::string& host_architecture);

// The largest Infinity Cache among an AMD architecture's cards, which HIP does not report. Nothing
// if the architecture is unknown.
std::optional<Integer> infinity_cache_bytes(const std::string& architecture);

// backend, arch, gfx, sm_count, warp_size, max_shared_bytes, has_textures.
Scope facts(const Target& target);
void declare_facts(Vocabulary& vocabulary, const Location& where);

}  // namespace tilesmith
