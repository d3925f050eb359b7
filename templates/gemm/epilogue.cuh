// One warp's epilogue for a strip of 16 rows, `chunk` columns at a time, through its own shared
// memory. Warps share nothing here, so none waits for another.
#pragma once

#include "output.cuh"
#include "tilesmith/tma.cuh"

namespace tilesmith {

template <int chunk, int slots>
class Epilogue {
 public:
  static constexpr int slot_bytes = 16 * chunk * sizeof(CElement);
  static constexpr int bytes = slots * slot_bytes;

  __device__ explicit Epilogue(u8* memory) : memory_(memory) {}

  // Rounds the sums and leaves them to TMA, which writes them while the warp goes on.
  template <int count>
  __device__ void send(const float (&accumulators)[count], float alpha, const TensorMap& map,
                       int row, int column, bool evict_first) {
#pragma unroll
    for (int first = 0; first < 2 * count; first += chunk) {
      const u32 slot = shared_address(memory_) + next_slot_++ % slots * slot_bytes;
      if (lane_ == 0) bulk_wait_group_read<slots - 1>();
      __syncwarp();
#pragma unroll
      for (int offset = 0; offset < chunk; offset += 16) {
        u32 pairs[4];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const int at = (first + offset) / 2 + 2 * i;
          pairs[i] = rounded_pair(alpha * accumulators[at], alpha * accumulators[at + 1]);
        }
        stmatrix(slot + swizzled<2 * chunk>(lane_ % 16, 2 * offset + lane_ / 16 * 16), pairs);
      }
      fence_async_proxy();
      __syncwarp();
      if (lane_ == 0) map.store(slot, column + first, row, evict_first);
    }
  }

  // For all that TMA cannot do: partial sums, a beta, an unaligned C. Two slots hold a chunk of
  // floats, which the lanes then take row by row.
  template <int count>
  __device__ void store(const float (&accumulators)[count], const Output& output, int slice,
                        int row, int column) {
#pragma unroll
    for (int first = 0; first < 2 * count; first += chunk) {
      __syncwarp();
#pragma unroll
      for (int i = 0; i < chunk / 2; i += 2) {
        const float* pair = &accumulators[first / 2 + i];
        staged<2>(lane_ / 4 + i % 4 * 4, i / 4 * 8 + lane_ % 4 * 2) = {pair[0], pair[1]};
      }
      __syncwarp();
#pragma unroll 1
      for (int i = lane_ * 4; i < 16 * chunk; i += 128) {
        output.store(slice, row + i / chunk, column + first + i % chunk,
                     staged<4>(i / chunk, i % chunk));
      }
    }
  }

  // Shared memory must outlive the stores that read it.
  __device__ void close() const {
    if (lane_ == 0) bulk_wait_group_read<0>();
  }

 private:
  __device__ static u32 rounded_pair(float low, float high) {
    u32 pair;
    if constexpr (same_type<CElement, f16>) {
      asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    } else {
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    }
    return pair;
  }

  // Rows are rotated against each other, to spread a column over the banks.
  template <int N>
  __device__ Accumulators<N>& staged(int row, int column) const {
    return *reinterpret_cast<Accumulators<N>*>(
        memory_ + (row * chunk + (column + 8 * row) % chunk) * sizeof(float));
  }

  u8* memory_;
  const int lane_ = threadIdx.x % 32;
  u32 next_slot_ = 0;
};

}  // namespace tilesmith
