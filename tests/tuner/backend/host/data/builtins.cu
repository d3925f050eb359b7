// Each thread writes its number, plus 100 times the line of its first claim that fails. A GPU must
// agree with the claims too.
#include <cuda_runtime.h>  // An ordinary file starts so.

#define CLAIM(...) \
  if (!(__VA_ARGS__) && failed == 0) failed = __LINE__

static_assert(sizeof(float3) == 12 && alignof(float3) == 4 && alignof(float2) == 8);
static_assert(alignof(uchar4) == 4 && alignof(short4) == 8 && alignof(double2) == 16);

extern __shared__ int words[];
constexpr unsigned whole_warp = 0xFFFFFFFF;

template <class T>
__device__ T second_word() {
  extern __shared__ __align__(16) unsigned char bytes[];
  return reinterpret_cast<T*>(bytes)[1];
}

__device__ int check_warps(int thread) {
  int failed = 0;
  const int lane = thread % warpSize;
  const int first = thread - lane;
  CLAIM(__shfl_sync(whole_warp, thread, 37) == first + 5);
  CLAIM(__shfl_sync(whole_warp, 0.5 * thread, 3, 8) == 0.5 * (thread / 8 * 8 + 3));
  CLAIM(__shfl_up_sync(whole_warp, thread, 3, 16) == (lane % 16 < 3 ? thread : thread - 3));
  CLAIM(__shfl_down_sync(whole_warp, thread, 5) == (lane > 26 ? thread : thread + 5));
  CLAIM(__shfl_xor_sync(whole_warp, thread, 8, 8) == (lane & 8 ? thread - 8 : thread));
  CLAIM(__ballot_sync(whole_warp, lane % 4 == 1) == 0x22222222);
  CLAIM(__any_sync(whole_warp, thread == 40) == (first == 32));
  CLAIM(__all_sync(whole_warp, thread != 40) == (first != 32));
  CLAIM(__match_any_sync(whole_warp, lane / 8) == 0xFFU << lane / 8 * 8);
  // The halves of a warp make different numbers of calls, and then meet again.
  int sum = lane;
  if (lane < 16) {
    for (int step = 8; step > 0; step /= 2) sum += __shfl_xor_sync(0xFFFF, sum, step);
  } else {
    sum = __shfl_sync(0xFFFF0000, sum, 31);
  }
  CLAIM(__shfl_xor_sync(whole_warp, sum, 16) == (lane < 16 ? 31 : 120));
  if (lane % 2 == 0) CLAIM((__activemask() & (0xAAAAAAAA | 1U << lane)) == 1U << lane);
  return failed;
}

__device__ int check_math(float one) {
  int failed = 0;
  const int unit = int(one);
  CLAIM(fabsf(rsqrtf(4 * one) - 0.5f) < 1e-6f && fabsf(__expf(one) - 2.7182818f) < 1e-5f);
  CLAIM(fabsf(__logf(__powf(2 * one, 3)) - 2.0794415f) < 1e-5f && __saturatef(3 * one) == 1);
  CLAIM(fabsf(sinpif(2.5f * one) - 1) < 1e-6f && fabsf(__fdividef(one, 4) - 0.25f) < 1e-6f);
  CLAIM(__float2int_rn(2.5f * one) == 2 && __float2int_rd(-0.5f * one) == -1);
  CLAIM(__float2int_rz(1e20f * one) == 0x7FFFFFFF && __float2uint_ru(-3 * one) == 0);
  CLAIM(__float_as_int(one) == 0x3F800000 && __uint_as_float(0x40000000 * unit) == 2);
  CLAIM(__popc(0xF1 * unit) == 5 && __clz(unit - 1) == 32 && __ffs(8 * unit) == 4);
  CLAIM(__brev(6 * unit) == 0x60000000 && __umulhi(0x80000000, 6 * unit) == 3);
  CLAIM(__mul24(0x01FFFFFF * unit, 5) == -5 && __sad(-2 * unit, 3, 1) == 6);
  CLAIM(__byte_perm(0x33221100, 0x77665544 * unit, 0x0527) == 0x00552277);
  CLAIM(__funnelshift_l(0x80000000, unit, 33) == 3 && __funnelshift_r(2, unit, 1) == 0x80000001);
  CLAIM(min(unit, 2U) == 1 && max(one, 2.5) == 2.5 && make_float4(0, 0, one, 0).z == 1);
  return failed;
}

__global__ void claims(const float* ones, int* lines) {
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  int failed = check_warps(thread);
  failed = max(failed, check_math(reinterpret_cast<const float2*>(ones)[thread].y));

  __shared__ unsigned cells[4];
  if (thread < 4) cells[thread] = 0;
  words[thread] = 100 + thread;
  CLAIM(__syncthreads_count(thread % 3 == 0) == 22);
  CLAIM(__syncthreads_or(thread == 63) != 0);
  CLAIM(__syncthreads_and(thread != 63) == 0);
  CLAIM(words[63 - thread] == 163 - thread && second_word<int>() == 101);
  atomicInc(&cells[0], 9);
  atomicOr(&cells[1], 1 << thread % 8);
  atomicDec(&cells[2], 9);
  const bool is_first = atomicCAS(&cells[3], 0, 7) == 0;
  CLAIM(__syncthreads_count(is_first) == 1);
  CLAIM(cells[0] == 4 && cells[1] == 0xFF && cells[2] == 6 && cells[3] == 7);

  // Lanes that have ended are not waited for.
  lines[thread] = 100 * failed + thread;
  if (thread >= 40) return;
  CLAIM(__ballot_sync(whole_warp, 1) == (thread < 32 ? whole_warp : 0xFF));
  lines[thread] = 100 * failed + thread;
}
