// What manifests may know about the device that a variant is built for.
#pragma once

#include <string>

#include "generator/error.hpp"
#include "generator/tree.hpp"

namespace tilesmith {

class Vocabulary;

struct Target {
  std::string backend;       // cuda or host
  std::string architecture;  // sm_90a, x86_64
  Integer sm_count = 1;
};

// A typical device of an architecture, for work without one. Throws InputError for an unknown one.
Target typical_target(const std::string& architecture, const std::string& host_architecture);

// backend, arch, sm_count, warp_size, max_shared_bytes.
Scope facts(const Target& target);
void declare_facts(Vocabulary& vocabulary, const Location& where);

}  // namespace tilesmith
