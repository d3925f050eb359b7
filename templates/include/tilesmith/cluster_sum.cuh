// Adds up the copies of a tile that a cluster's blocks hold, without touching global memory
// (sm_90). Each block first adds its own `planes` copies. It then owns an equal run of the tile,
// is sent the others' sums for that run, and adds them in order of rank.
#pragma once

#include "barrier.cuh"

namespace tilesmith {

template <int rows, int columns, int planes, int threads>
struct ClusterSum {
  using Four = Vector<float, 4>;
  static constexpr int pitch = columns + 4;
  static constexpr int fours = rows * columns / 4;
  static constexpr int most_blocks = 16;

  float* copies;  // [planes][rows][pitch]
  Four* inbox;    // fours + most_blocks of them, if there is a cluster. Used for nothing else.
  Barrier& delivered;
  const u32 blocks = cluster_size();
  const u32 share = (fours + blocks - 1) / blocks;
  const u32 first_owned = min(cluster_rank() * share, u32(fours));
  const u32 owned = min(share, fours - first_owned);

  // By the whole block, early, and before a __syncthreads().
  __device__ void prepare() const {
    if (blocks == 1) return;
    if (threadIdx.x == 0) {
      delivered.init(1);
      delivered.arrive_expecting(owned * blocks * sizeof(Four));
    }
    cluster_arrive();
  }

  __device__ float& at(int plane, int row, int column) const {
    return copies[(plane * rows + row) * pitch + column];
  }

  // By the first `threads` threads, once they have written the copies. Calls emit(row, column, four
  // totals) for this block's run.
  template <class Emit>
  __device__ void finish(Emit emit) const {
    sync_first<threads>();
    if (blocks > 1) cluster_wait();
    for (u32 i = threadIdx.x; i < fours; i += threads) {
      Four total{};
#pragma unroll
      for (int plane = 0; plane < planes; ++plane) {
        total += reinterpret_cast<const Four&>(at(plane, i * 4 / columns, i * 4 % columns));
      }
      if (blocks == 1) {
        emit(i * 4 / columns, i * 4 % columns, total);
      } else {
        send(total, i / share, cluster_rank() * share + i % share);
      }
    }
    if (blocks == 1) return;
    delivered.wait(0);
    for (u32 i = threadIdx.x; i < owned; i += threads) {
      Four total{};
#pragma unroll
      for (u32 block = 0; block < most_blocks; ++block) {
        if (block < blocks) total += inbox[block * share + i];
      }
      emit((first_owned + i) * 4 / columns, (first_owned + i) * 4 % columns, total);
    }
  }

  __device__ void send(const Four& four, u32 owner, u32 slot) const {
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32"
        " [%0], {%1, %2, %3, %4}, [%5];" ::"r"(
            map_shared_rank(shared_address(inbox + slot), owner)),
        "f"(four.at[0]), "f"(four.at[1]), "f"(four.at[2]), "f"(four.at[3]),
        "r"(map_shared_rank(delivered.address(), owner))
        : "memory");
  }
};

}  // namespace tilesmith
