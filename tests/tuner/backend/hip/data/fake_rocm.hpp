// A fake ROCm that runs kernels on the CPU. It reads each request through ROCm's own types.
// This part is also compiled into each kernel.
#pragma once

#include "runtime/host_abi.hpp"

// A binary exports one for each kernel, as NAME.kd.
struct Descriptor {
  const char* architecture;
  tilesmith::runtime::host::Entry* launch;
  unsigned argument_count;
  long argument_bytes[32];
};

#ifdef TILESMITH_HOST
template <auto kernel, class... Parameters>
constexpr Descriptor describe(const char* architecture, void (*)(Parameters...)) {
  return {architecture,
          [](const tilesmith::runtime::host::LaunchRequest* request) {
            return tilesmith::host::launch(kernel, *request);
          },
          sizeof...(Parameters),
          {sizeof(Parameters)...}};
}
#else
#include <hip/hip_runtime_api.h>

#include <functional>

// Work runs only when someone waits for it, or else goes into the graph that is being captured.
// Events see it take `ms`, however long it really does.
hipError_t enqueue(hipStream_t stream, double ms, std::function<void()> work);
#endif
