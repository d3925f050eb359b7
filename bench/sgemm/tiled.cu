// A textbook SGEMM, unrolled, so that compiling it takes far longer than running it. It is plain
// CUDA, and its parameters may be constants or macros: Kernel Tuner compiles this very file.

constexpr int tile_x = block_size_x * each_x;
constexpr int tile_y = block_size_y * each_y;
constexpr int threads = block_size_x * block_size_y;

extern "C" __global__ void __launch_bounds__(threads)
    sgemm(const float* A, const float* B, float* C, int n) {
  __shared__ float a[tile_y][depth + padding];
  __shared__ float b[depth][tile_x + padding];
  const int thread = threadIdx.y * block_size_x + threadIdx.x;
  const int top = blockIdx.y * tile_y;
  const int left = blockIdx.x * tile_x;
  float sums[each_y][each_x] = {};

  for (int start = 0; start < n; start += depth) {
#pragma unroll
    for (int i = thread; i < tile_y * depth; i += threads) {
      a[i / depth][i % depth] = A[(top + i / depth) * n + start + i % depth];
    }
#pragma unroll
    for (int i = thread; i < depth * tile_x; i += threads) {
      b[i / tile_x][i % tile_x] = B[(start + i / tile_x) * n + left + i % tile_x];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < depth; ++k) {
#pragma unroll
      for (int y = 0; y < each_y; ++y) {
#pragma unroll
        for (int x = 0; x < each_x; ++x) {
          sums[y][x] += a[threadIdx.y + y * block_size_y][k] * b[k][threadIdx.x + x * block_size_x];
        }
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int y = 0; y < each_y; ++y) {
#pragma unroll
    for (int x = 0; x < each_x; ++x) {
      const int row = top + threadIdx.y + y * block_size_y;
      C[row * n + left + threadIdx.x + x * block_size_x] = sums[y][x];
    }
  }
}
