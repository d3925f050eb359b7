// Turns a matrix of f32 into two of f16: x = 2^e (high + 2^-11 low), to 22 bits. Each outer index
// (A's row, B's column) has an e of its own, which brings its largest finite magnitude just under
// 2^15. Both launches give a thread one outer index and 32 values of k, and a block 256 threads.
#pragma once

namespace tilesmith {

// The exponent fields of an outer index's finite values that are not zero. It starts as zeros.
struct alignas(8) Range {
  u32 largest;
  u32 below_top;  // 255 less the smallest. A subnormal may lie 22 binades below its field of 0.

  __device__ int exponent() const { return int(max(largest, 1u)) - 127 - 14; }

  // Whether some value is so far below the largest that f16's subnormals cut it short.
  __device__ bool loses_bits() const { return largest + below_top > 255 + 27; }
};

inline constexpr float low_scale = 0x1p11f;

// A thread's values. Neighbouring threads are neighbours in memory, whichever the layout.
template <bool k_major>
struct Strand {
  static constexpr int length = 32;
  static constexpr int step = k_major ? 32 : 1;  // Along k.

  const int outer = k_major ? blockIdx.x * 8 + threadIdx.x / 32 : blockIdx.x * 256 + threadIdx.x;
  const int first = blockIdx.y * length * step + threadIdx.x % step;
  const int count;
  float values[length];

  __device__ Strand(const float* matrix, i64 pitch, int outers, int k)
      : count(outer < outers ? ceil_div(k - first, step) : 0) {
    wait_for_earlier_launches();
    allow_next_launch();
#pragma unroll
    for (int i = 0; i < length; ++i) values[i] = i < count ? matrix[offset(i, pitch)] : 0;
  }

  __device__ i64 offset(int i, i64 pitch) const {
    return k_major ? outer * pitch + first + i * step : (first + i) * pitch + outer;
  }
};

}  // namespace tilesmith

template <bool k_major>
__global__ void __launch_bounds__(256) find_ranges(const float* matrix, tilesmith::i64 pitch,
                                                   int outers, int k, tilesmith::Range* ranges) {
  using namespace tilesmith;
  const Strand<k_major> strand(matrix, pitch, outers, k);
  Range range{};
#pragma unroll
  for (const float value : strand.values) {
    const u32 field = bit_cast<u32>(value) >> 23 & 255;
    if (value != 0 && field < 255) {
      range = {max(range.largest, field), max(range.below_top, field > 0 ? 255 - field : 255 + 22)};
    }
  }
  if constexpr (k_major) {
    range = {__reduce_max_sync(~0u, range.largest), __reduce_max_sync(~0u, range.below_top)};
  }
  if (range.below_top == 0 || (k_major && threadIdx.x % 32 > 0)) return;
  atomicMax(&ranges[strand.outer].largest, range.largest);
  atomicMax(&ranges[strand.outer].below_top, range.below_top);
}

template <bool k_major>
__global__ void __launch_bounds__(256)
    split(const float* matrix, tilesmith::i64 pitch, int outers, int k,
          const tilesmith::Range* ranges, tilesmith::f16* high, tilesmith::f16* low,
          tilesmith::i64 piece_pitch) {
  using namespace tilesmith;
  const Strand<k_major> strand(matrix, pitch, outers, k);
  if (strand.count <= 0) return;
  // In two factors, since one could be as large as 2^140.
  const int shift = -ranges[strand.outer].exponent();
  const float first = ldexpf(1, shift / 2), second = ldexpf(1, shift - shift / 2);
#pragma unroll
  for (int i = 0; i < strand.length; ++i) {
    if (i >= strand.count) break;
    const float scaled = strand.values[i] * first * second;
    const f16 rounded(scaled);
    high[strand.offset(i, piece_pitch)] = rounded;
    low[strand.offset(i, piece_pitch)] = f16((scaled - rounded) * low_scale);
  }
}
