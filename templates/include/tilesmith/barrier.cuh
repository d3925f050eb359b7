// Barriers in shared memory (sm_90). A phase ends once `count` arrivals and all the bytes that were
// announced have come in.
#pragma once

#include "cluster.cuh"
#include "shared_memory.cuh"

namespace tilesmith {

class Barrier {
 public:
  __device__ u32 address() const { return shared_address(&state_); }

  __device__ void init(u32 count) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(count) : "memory");
  }

  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory");
  }

  __device__ void arrive_in_block(u32 rank) {
    asm volatile(
        "mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(map_shared_rank(address(), rank))
        : "memory");
  }

  __device__ void arrive_expecting(u32 bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()),
                 "r"(bytes)
                 : "memory");
  }

  // Arrives later, when every cp_async that this thread has started is done.
  __device__ void arrive_after_copies() {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(address())
                 : "memory");
  }

  // Phases alternate in parity, from 0. On a fresh barrier, a wait for parity 1 returns at once.
  __device__ void wait(u32 parity) {
    asm volatile(
        "{\n.reg .pred ended;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
        "@!ended bra again;\n}" ::"r"(address()),
        "r"(parity)
        : "memory");
  }

 private:
  u64 state_;
};

// __syncthreads() for the block's first `threads` threads.
template <int threads>
__device__ inline void sync_first() {
  asm volatile("bar.sync 1, %0;" ::"n"(threads) : "memory");
}

// Whether any of the block's `threads` threads says so. Each warp may ask from a place of its own.
template <int threads>
__device__ inline bool any_in_block(bool says) {
  u32 any;
  asm volatile(
      "{\n.reg .pred p;\nsetp.ne.b32 p, %1, 0;\nbarrier.red.or.pred p, 2, %2, p;\n"
      "selp.u32 %0, 1, 0, p;\n}"
      : "=r"(any)
      : "r"(int(says)), "n"(threads)
      : "memory");
  return any != 0;
}

// Lets the block's first `warpgroups` warpgroups through in turns, round and round from the first.
template <int warpgroups>
class Turns {
 public:
  __device__ explicit Turns(int warpgroup) : warpgroup_(warpgroup) {
    if (warpgroup == warpgroups - 1) pass();
  }

  __device__ void take() const {
    if (warpgroups > 1) asm volatile("bar.sync %0, 256;" ::"r"(first_id + warpgroup_) : "memory");
  }

  __device__ void pass() const {
    const int next = warpgroup_ == warpgroups - 1 ? 0 : warpgroup_ + 1;
    if (warpgroups > 1) asm volatile("bar.arrive %0, 256;" ::"r"(first_id + next) : "memory");
  }

 private:
  static constexpr int first_id = 3;  // The hardware barriers before it are used above.
  int warpgroup_;
};

// True in one lane of a converged warp, and the compiler knows that it is only one.
__device__ inline bool elected() {
  u32 chosen;
  asm volatile("{\n.reg .pred p;\nelect.sync _|p, 0xFFFFFFFF;\nselp.u32 %0, 1, 0, p;\n}"
               : "=r"(chosen));
  return chosen != 0;
}

// The warp's index, in a form that the compiler knows to be the same in every lane.
__device__ inline int warp_index() { return __shfl_sync(0xFFFFFFFF, threadIdx.x / 32, 0); }

}  // namespace tilesmith
