// Makes one call twice and then with moved pointers, on made-up addresses, beside the toolkit's own
// headers.
#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdio>

#include "copy.hpp"

static_assert(TILESMITH_COPY_ON_HOST == 0);

int main() {
  namespace copy = tilesmith::copy;
  const char* const names[] = {"ok",        "invalid_argument",    "no_device",
                               "no_kernel", "workspace_too_small", "launch_failed"};
  const auto at = [](std::uintptr_t address) { return reinterpret_cast<void*>(address); };
  const auto stream = static_cast<cudaStream_t>(at(0x40));
  const copy::Problem problem{16, copy::Problem::Dtype::f32, 32};
  for (const std::uintptr_t shift : {0, 0, 0x10000}) {
    const copy::Status status = copy::run(problem, at(0x1000 + shift), at(0x2000 + 2 * shift),
                                          at(0x2ff0 + 3 * shift), 320, stream);
    std::printf("%s%s%s\n", names[static_cast<int>(status)], status == copy::Status::ok ? "" : ": ",
                copy::last_error());
  }
  const char* const matches[] = {"exact", "nearest", "general", "untuned"};
  if (copy::Choice choice; copy::choose(problem, choice) == copy::Status::ok) {
    std::printf("%s: %s\n", matches[static_cast<int>(choice.match)], choice.variant);
  }
}
