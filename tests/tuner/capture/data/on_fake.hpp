// What program.cu needs of CUDA's runtime and compiler, with kernels that run on the CPU.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <cstring>
#include <utility>

#include "fake_kernel.hpp"

#define __global__
#define __device__
#define __constant__

struct dim3 {
  dim3(unsigned x = 1, unsigned y = 1) : x(x), y(y) {}
  unsigned x, y;
};

inline thread_local dim3 threadIdx, blockIdx, blockDim;

extern "C" decltype(cuLaunchKernel) cuLaunchKernel_ptsz;

template <class T>
T atomicAdd(T* target, T value) {
  return std::exchange(*target, *target + value);
}

inline void start_cuda() { cuInit(0); }

template <class... Parameters, std::size_t... Index>
void run_thread(void (*kernel)(Parameters...), const FakeKernel& fake, const char* packed,
                std::index_sequence<Index...>) {
  kernel(*reinterpret_cast<const Parameters*>(packed + fake.parameters[Index][0])...);
}

template <class... Parameters>
CUfunction function_of(void (*kernel)(Parameters...), bool is_function = true) {
  Dl_info place{};
  dladdr(reinterpret_cast<void*>(kernel), &place);
  auto* const fake = new FakeKernel{place.dli_sname, is_function, {}, {}};
  std::size_t end = 0;
  for (const auto& [size, unit] : {std::pair{sizeof(Parameters), alignof(Parameters)}...}) {
    fake->parameters.push_back({(end + unit - 1) / unit * unit, size});
    end = fake->parameters.back()[0] + size;
  }
  fake->run = [=](const char* packed, const unsigned* grid, const unsigned* block) {
    blockDim = {block[0], block[1]};
    for (unsigned i = 0; i < grid[0] * grid[1]; ++i) {
      for (unsigned k = 0; k < block[0] * block[1]; ++k) {
        blockIdx = {i % grid[0], i / grid[0]};
        threadIdx = {k % block[0], k / block[0]};
        run_thread(kernel, *fake, packed, std::index_sequence_for<Parameters...>());
      }
    }
  };
  return reinterpret_cast<CUfunction>(fake);
}

template <class Kernel>
void launch_by_runtime(Kernel* kernel, dim3 grid, dim3 block, void** arguments) {
  cuLaunchKernel(function_of(kernel, false), grid.x, grid.y, 1, block.x, block.y, 1, 0, nullptr,
                 arguments, nullptr);
}

template <class T>
void set_variable(T& variable, const T& value) {
  std::memcpy(&variable, &value, sizeof value);
}
