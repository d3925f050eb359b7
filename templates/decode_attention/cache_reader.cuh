// One warp's stream of keys and values, in steps of 16 keys. A step never straddles two pages.
#pragma once

#include "call.cuh"
#include "tilesmith/shared_memory.cuh"

constexpr u32 whole_warp = 0xFFFFFFFF;
constexpr int tile_n = 16;
constexpr int tile_bytes = tile_n * d * 2;
constexpr int stage_bytes = 2 * tile_bytes;  // The keys, and then the values.

// Where a row's chunk of 16 bytes lies in a tile. The same chunk of 8 rows covers all banks.
__device__ inline u32 chunk_offset(int row, int chunk) {
  constexpr int span = d % 64 == 0 ? 8 : 4;
  const int pattern = span == 8 ? row % 8 : row / 2 % 4;
  return row * d * 2 + chunk / span * span * 16 + (chunk % span ^ pattern) * 16;
}

__device__ inline void prefetch_to_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

class CacheReader {
 public:
  // The warp's steps start at `first_key`, and lie `key_step` apart.
  __device__ CacheReader(const Call& call, int sequence, int kv_head, int page_shift, int first_key,
                         int key_step)
      : call_(call),
        entries_(call.table + sequence * call.table_pitch),
        start_(kv_head * call.head_stride + (paged ? 0 : sequence * call.page_stride)),
        page_shift_(page_shift),
        key_step_(key_step),
        key_(first_key) {}

  // This reads nothing, and so may come before the wait for earlier launches. It saves the first
  // loads from waiting for the length and then for memory again.
  __device__ void prefetch(int steps) const {
    if constexpr (paged) {
      if (lanes_key() < call_.keys) prefetch_to_l2(entries_ + (lanes_key() >> page_shift_));
    } else {
      int key = key_ + lane_ % tile_n;
#pragma unroll 1
      for (; steps > 0 && key < call_.keys; --steps, key += key_step_) {
        const Element* row = (lane_ < tile_n ? call_.K : call_.V) + start_ + key * call_.key_stride;
#pragma unroll
        for (int column = 0; column < d; column += 32) prefetch_to_l2(row + column);
      }
    }
  }

  // Each lane fetches the page of one of the next 32 steps. That needs no length: an entry past the
  // sequence's end is read, but not followed.
  __device__ void look_up_pages() {
    if (paged && lanes_key() < call_.keys) page_ = entries_[lanes_key() >> page_shift_];
  }

  // Starts to copy the next step. Slots past the end are not read and become zeros, since a NaN
  // would survive its weight of 0.
  __device__ void load(u32 stage, int length) {
    if (key_ < length) {
      i64 start = start_ + lane_ % row_lanes * 8;
      int slot = key_;
      if constexpr (paged) {
        start += __shfl_sync(whole_warp, page_, step_ % 32) * call_.page_stride;
        slot &= (1 << page_shift_) - 1;
      }
      copy(stage, call_.K + start, slot, length - key_);
      copy(stage + tile_bytes, call_.V + start, slot, length - key_);
      key_ += key_step_;
      if (paged && ++step_ % 32 == 0) look_up_pages();
    }
    cp_async_commit();  // Even an empty group, to keep the count.
  }

 private:
  static constexpr int row_lanes = d % 64 == 0 ? 8 : 4;

  __device__ int lanes_key() const { return key_ + lane_ * key_step_; }

  __device__ void copy(u32 tile, const Element* page, int slot, int count) const {
#pragma unroll
    for (int i = 0; i < tile_n; i += 32 / row_lanes) {
      const int row = i + lane_ / row_lanes;
      const Element* source = page + (slot + row) * call_.key_stride;
      const u32 target = tile + chunk_offset(row, lane_ % row_lanes);
#pragma unroll
      for (int chunk = 0; chunk < d / 8; chunk += row_lanes) {
        cp_async<16>(target + 16 * chunk, source + 8 * chunk, row < count ? 16 : 0);
      }
    }
  }

  const Call& call_;
  const int* entries_;
  const i64 start_;
  const int page_shift_, key_step_;
  const int lane_ = threadIdx.x % 32;
  int key_;
  u32 step_ = 0;
  int page_ = 0;
};
