// What program.cu needs of CUDA's runtime.
#pragma once

#include <cuda_runtime.h>

// cuda.h declares it only under the plain name.
extern "C" decltype(cuLaunchKernel) cuLaunchKernel_ptsz;

inline void start_cuda() { cudaSetDevice(0); }

template <class Kernel>
CUfunction function_of(Kernel* kernel) {
  cudaFunction_t function = nullptr;
  cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(kernel));
  return function;
}

template <class Kernel>
void launch_by_runtime(Kernel* kernel, dim3 grid, dim3 block, void** arguments) {
  cudaLaunchKernel(reinterpret_cast<const void*>(kernel), grid, block, arguments);
}

template <class T>
void set_variable(T& variable, const T& value) {
  cudaMemcpyToSymbol(variable, &value, sizeof value);
}
