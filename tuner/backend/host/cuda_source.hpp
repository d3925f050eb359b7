// The parts of CUDA C++ that no macro can give a meaning on the host.
#pragma once

#include <string>

namespace tilesmith {

// With each `extern __shared__` array as a reference to the block's dynamic shared memory, and
// without the includes of CUDA's basic headers. Lines keep their numbers.
std::string as_host_source(std::string source);

}  // namespace tilesmith
