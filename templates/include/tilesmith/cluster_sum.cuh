// Adds up the accumulators of the same warp in the blocks along a cluster's y, without touching
// global memory (sm_90). The blocks own the warps in rotation. The others send their registers
// straight to the owner's shared memory, and it adds them to its own in order of rank.
#pragma once

#include "barrier.cuh"

namespace tilesmith {

// A thread has `count` accumulators.
template <int count>
class ClusterSum {
 public:
  using Four = Vector<float, 4>;

  // By the whole warp, while it waits for its first loads anyway. `delivered` is the warp's own,
  // and was given a count of 1 before cluster_arrive(). `inbox` serves nothing else, and has room
  // for blocks - 1 copies of each warp that a block owns. Blocks that are `alone` add nothing.
  __device__ ClusterSum(Four* inbox, Barrier& delivered, u32 warp, bool alone = false)
      : delivered_(delivered), others_(alone ? 0 : cluster_dim_y() - 1) {
    if (others_ == 0) return;
    const u32 rank = y_in_cluster();
    const u32 owner = warp % (others_ + 1);
    inbox_ = inbox + warp / (others_ + 1) * others_ * in_copy + threadIdx.x % 32;
    owns_ = rank == owner;
    if (owns_ && elected()) delivered.arrive_expecting(others_ * in_copy * sizeof(Four));
    const u32 block = cluster_rank() + (owner - rank) * cluster_dim_x();
    target_ = map_shared_rank(shared_address(inbox_ + (rank - (rank > owner)) * in_copy), block);
    target_barrier_ = map_shared_rank(delivered.address(), block);
    asm volatile("" : "+r"(target_), "+r"(target_barrier_));  // Or they are found only when needed.
  }

  __device__ bool owns() const { return owns_; }

  // By a warp that is not the owner, after cluster_wait().
  __device__ void send(const float (&accumulators)[count]) const {
#pragma unroll
    for (int i = 0; i < count; i += 4) {
      asm volatile(
          "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32"
          " [%0], {%1, %2, %3, %4}, [%5];" ::"r"(target_ + 128 * i),
          "f"(accumulators[i]), "f"(accumulators[i + 1]), "f"(accumulators[i + 2]),
          "f"(accumulators[i + 3]), "r"(target_barrier_)
          : "memory");
    }
  }

  // By the owner.
  __device__ void receive(float (&accumulators)[count]) const {
    if (others_ == 0) return;
    delivered_.wait(0);
#pragma unroll(count <= 8 ? 4 : 1)
    for (u32 other = 0; other < others_; ++other) {
#pragma unroll
      for (int i = 0; i < count; i += 4) {
        const Four four = inbox_[other * in_copy + 8 * i];
#pragma unroll
        for (int j = 0; j < 4; ++j) accumulators[i + j] += four.at[j];
      }
    }
  }

 private:
  static constexpr u32 in_copy = 32 * count / 4;

  Barrier& delivered_;
  const u32 others_;
  bool owns_ = true;
  const Four* inbox_ = nullptr;
  u32 target_ = 0;
  u32 target_barrier_ = 0;
};

}  // namespace tilesmith
