// For tests of the families that only Hopper runs.
#pragma once

#include <dlfcn.h>

#include "tests/common/program.hpp"

namespace tilesmith::test {

// Asks the driver, as gpu_backend() does.
inline bool has_hopper() {
  if (gpu_backend() != "cuda") return false;
  const auto attribute = reinterpret_cast<int (*)(int*, int, int)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuDeviceGetAttribute"));
  constexpr int compute_capability_major = 75;
  int major = 0;
  return attribute(&major, compute_capability_major, 0) == 0 && major == 9;
}

}  // namespace tilesmith::test
