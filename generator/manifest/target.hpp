// What manifests may know about the device that a variant is built for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "generator/expression/tree.hpp"
#include "support/error.hpp"

namespace tilesmith {

class SymbolTable;

struct Target {
  std::string backend;       // cuda, hip or host
  std::string architecture;  // sm_90a, gfx942, x86_64; compute_90 for PTX
  Integer sm_count = 1;
};

// A typical device of an architecture, for work without one. Throws InputError for an unknown one.
Target typical_target(const std::string& architecture, const std::string& host_architecture);

// What PTX is compiled for, to run on this NVIDIA architecture and all later ones: compute_90 for
// sm_90a, without the instructions that only sm_90a has.
std::string ptx_architecture(const std::string& architecture);

// A typical device of each known architecture that can run this PTX.
std::vector<Target> targets_of_ptx(const std::string& architecture);

// The largest Infinity Cache among an AMD architecture's cards, which HIP does not report. Nothing
// if the architecture is unknown.
std::optional<Integer> infinity_cache_bytes(const std::string& architecture);

// backend, arch, gfx, sm_count, warp_size, max_shared_bytes, has_textures. PTX has as much shared
// memory as the least of the cards that may run it.
Scope facts(const Target& target);
void declare_facts(SymbolTable& symbols, const Location& where);

}  // namespace tilesmith
