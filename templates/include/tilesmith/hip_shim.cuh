// What hiprtc lacks, or means differently, of the CUDA C++ that templates are written in.
#pragma once

// As under NVRTC, a function that does not say where it runs can run on the device.
#pragma clang force_cuda_host_device begin

#define __grid_constant__

// HIP's own is a loop over bytes, which leaves shifts and masks behind in every bit_cast.
#define memcpy __builtin_memcpy

using cudaTextureObject_t = hipTextureObject_t;

// CUDA's second bound counts blocks on a multiprocessor, and HIP's counts waves on one of its four
// SIMD units. Instinct chips are GFX9, with waves of 64.
#ifdef __GFX9__
#define TILESMITH_WAVES(threads, blocks) (((threads) * (blocks) + 255) / 256)
#else
#define TILESMITH_WAVES(threads, blocks) (((threads) * (blocks) + 127) / 128)
#endif
#define TILESMITH_BOUNDS(threads, blocks, ...)            \
  __attribute__((amdgpu_flat_work_group_size(1, threads), \
                 amdgpu_waves_per_eu(TILESMITH_WAVES(threads, blocks))))
#undef __launch_bounds__
#define __launch_bounds__(...) TILESMITH_BOUNDS(__VA_ARGS__, 1, )

// No variant that passes a texture is tried on a chip without them, but its kernel may share a file
// with others.
#if __HIP_NO_IMAGE_SUPPORT
template <class T>
__device__ T no_texture_units(cudaTextureObject_t, float, float) {
  __builtin_trap();
}
#define tex2D no_texture_units
#endif
