// The host back end: the same templates, compiled by the system's C++ compiler and run on the CPU.
#pragma once

#include "tuner/backend/backend.hpp"

namespace tilesmith {

std::unique_ptr<Compiler> make_host_compiler();
std::unique_ptr<Device> open_host_device(int index);

std::string host_architecture();

// With each `extern __shared__` array as a reference to the block's dynamic shared memory, and
// without the includes of CUDA's basic headers. Lines keep their numbers.
std::string as_host_source(std::string source);

}  // namespace tilesmith
