// Stream-K's fix-up: two warps of different blocks add up their accumulators for the same rows.
// Whichever comes first leaves its own, and the other takes them. So none waits for a block that
// may not have started, and since a + b is b + a, the order does not show in the bits.
#pragma once

namespace tilesmith {

template <int strips, int count>
class StreamKFixup {
 public:
  __device__ StreamKFixup(u32* states, float* all_partials, u32 place)
      : state_(states + place),
        left_(reinterpret_cast<float4*>(all_partials + place * 32 * strips * count) +
              threadIdx.x % 32) {}

  // By a whole warp. Returns whether `accumulators` are now complete.
  __device__ bool combine(float (&accumulators)[strips][count]) const {
    u32 state = claim();
    if (state == 0) {
      for_each_four(accumulators, [](float* own, float4* left) {
        __stcg(left, make_float4(own[0], own[1], own[2], own[3]));
      });
      __syncwarp();
      if (threadIdx.x % 32 == 0) announce();
      return false;
    }
    while ((state & written) == 0) state = claim();
    for_each_four(accumulators, [](float* own, const float4* left) {
      const float4 other = __ldcg(left);
      own[0] += other.x, own[1] += other.y, own[2] += other.z, own[3] += other.w;
    });
    return true;
  }

 private:
  static constexpr u32 claimed = 1, written = 2;

  // Returns the state before, to every lane. A loop that one lane ran alone would make the compiler
  // keep the caller's wgmma descriptors out of the uniform registers.
  __device__ u32 claim() const {
    u32 before = 0;
    if (threadIdx.x % 32 == 0) {
      asm volatile("atom.acquire.gpu.global.or.b32 %0, [%1], %2;"
                   : "=r"(before)
                   : "l"(state_), "n"(claimed)
                   : "memory");
    }
    __syncwarp();  // Extends the acquire to the other lanes.
    return __shfl_sync(~0u, before, 0);
  }

  __device__ void announce() const {
    asm volatile("red.release.gpu.global.or.b32 [%0], %1;" ::"l"(state_), "n"(written) : "memory");
  }

  template <class Visit>
  __device__ void for_each_four(float (&accumulators)[strips][count], Visit visit) const {
#pragma unroll
    for (int i = 0; i < strips * count; i += 4)
      visit(&accumulators[i / count][i % count], left_ + 8 * i);
  }

  u32* state_;
  float4* left_;
};

}  // namespace tilesmith

// Unlike a `zero` step, this lets the launches on both sides of it overlap. The next may start even
// before this one has waited: it waits for this one in turn, and so for all before.
extern "C" __global__ void __launch_bounds__(32)
    reset_fixup_flags(tilesmith::u32* states, int count) {
  tilesmith::allow_next_launch();
  tilesmith::wait_for_earlier_launches();
  for (int i = threadIdx.x; i < count; i += 32) states[i] = 0;
}
