#include <stdio.h>

__constant__ float taps[3];

__global__ void smooth(float* output, const float* input, const float* unused_taps) {
  static_assert(kernel_tuner && block_size_z == 1 && grid_size_y == 3, "Kernel Tuner's macros");
  const int y = blockIdx.y * block_size_y + threadIdx.y;
#pragma unroll loop_unroll_factor_x
  for (int i = 0; i < tile; ++i) {
    const int x = (blockIdx.x * tile + i) * block_size_x + threadIdx.x;
    if (x >= 20) return;
    float sum = 0;
    // A planted mistake: the largest tile drops a tap.
    for (int t = tile == 4; t < width; ++t) sum += taps[t] * input[y * 22 + x + t];
    output[y * 20 + x] = sum;
  }
}
