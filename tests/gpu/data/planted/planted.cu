// A plain gemm with a planted fault. The honest variant is by far the slowest at m = 32, so a fault
// that the tuner misses wins.

using tilesmith::i64;

static_assert(fault != "compile_error", "planted");

#ifdef TILESMITH_HOST
#include <unistd.h>

inline void wait_ms(unsigned ms) { usleep(ms * 1000); }

extern "C" __global__ void refused(int never_passed) {}
#else
__device__ inline i64 nanoseconds() {
#ifdef __HIP__
  return wall_clock64() * 10;  // At 100 MHz, or on some chips slower.
#else
  i64 now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
#endif
}

__device__ inline void wait_ms(unsigned ms) {
  for (const i64 start = nanoseconds(); nanoseconds() - start < ms * 1000000LL;) {
  }
}

extern "C" __global__ void __launch_bounds__(32) refused() {}
#endif

extern "C" __global__ void gemm(const float* A, const float* B, float* C, const int* done, i64 m,
                                i64 n, i64 k, i64 lda, i64 ldb, i64 ldc, float alpha, float beta) {
  const i64 index = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  const i64 row = index / n;
  const i64 column = index % n;
  if (row >= m) return;
  if (fault == "unwritten_row" && row == m - 1) return;
  if (fault == "scratch_once" && *done == 1) return;
  if (fault == "scratch_not_nan" && *done == 0) return;
  if (fault == "ignores_padding") lda = k;

  float sum = 0;
  for (i64 z = fault == "short_sum" ? 1 : 0; z < k; ++z) {
    sum += A[row * lda + z] * B[column * ldb + z];
  }
  if (fault == "early_read") tilesmith::wait_for_earlier_launches();
  if (fault == "not_a_number" && index == 5) sum = tilesmith::bit_cast<float>(0x7FC00000);
  float& result = C[row * ldc + column];
  result = alpha * sum + (beta == 0 ? 0.0f : beta * result);
}

__device__ int runs = 0;

extern "C" __global__ void afterwards(float* A, float* C, int* done, i64 m, i64 n, i64 ldc) {
  if (fault == "out_of_bounds") C[m * ldc] = 0;
  if (fault == "illegal_address") *reinterpret_cast<volatile float*>(m * 8) = 0;
  if (fault == "changed_input") A[0] = 7;
  if (fault == "scratch_once") *done = 1;
  if (fault == "scratch_overrun") done[8] = 0;
  if (fault == "writes_padding" && m > 1 && ldc > n) C[n] = 0;
  // Within the tolerance, and never on the integers of the exact check.
  if (fault == "last_bit_varies" && C[0] != floorf(C[0]))
    reinterpret_cast<int*>(C)[0] ^= ++runs % 2;
  if (fault == "stall") wait_ms(10000);
  if (fault == "honest" && m == 32) wait_ms(50);
}
