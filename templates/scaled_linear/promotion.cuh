// How Hopper's families multiply 8-bit stages. The tensor cores add e4m3 with only 14 bits, so
// each 128 of k is summed apart and then promoted: added in f32, times its block's scales. The
// scales travel with the stage, and those of rows or tensors with a tile's last.
#pragma once

#include "tilesmith/wgmma.cuh"

namespace tilesmith {

// The scales of a tile of y, for 128 of k.
template <int rows, int columns>
class TileScales {
 public:
  // Starts the copies, by a whole warp. What lies outside the matrices becomes zero.
  __device__ void copy(const Output& output, int row, int column, int depth, bool inside) {
    const float* x = &x_scale(output, row, depth);
    const auto of_row = [&](int i) { return scaling == "tensor" ? x : x + i; };
    const int rows_left = inside ? int(output.m) - row : 0;
    if (scaling == "block" && rows > 32 && reinterpret_cast<u64>(x) % 16 == 0) {
      copy<4>(x_, rows_left, 1, of_row);  // The producer's instructions slow the consumers.
    } else {
      copy<1>(x_, rows_left, 1, of_row);
    }
    copy<1>(w_, inside ? int(output.n) - column : 0, w_span,
            [&](int i) { return &W_scale(output, column + i, depth); });
  }

  // Calls visit(i, x's scale, W's scale) for each of a thread's accumulators. They are those of the
  // warp's strip from `first`: 16 rows or, if `transposed`, 16 columns.
  template <int count, bool transposed, class Visit>
  __device__ void for_each(int first, Visit visit) const {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const int across = first + lane / 4 + i % 4 / 2 * 8, lengthwise = i / 4 * 8 + i % 2;
      const int in_lane = lane % 4 * 2;
      if constexpr (transposed) {
        visit(i, x_[lengthwise + in_lane], w_[w_span == 1 ? across : first / w_span]);
      } else {
        visit(i, x_[across], w_[w_span == 1 ? lengthwise + in_lane : lengthwise / w_span]);
      }
    }
  }

 private:
  // Columns that share a scale wherever the tile lies.
  static constexpr int lowest_bit = columns & -columns;
  static constexpr int w_span = scaling != "block" ? 1 : lowest_bit < 128 ? lowest_bit : 128;

  // A lane takes `run` scales at a time.
  template <int run, int length, class Source>
  __device__ static void copy(float (&target)[length], int left, int span, Source source) {
#pragma unroll
    for (int first = 0; first < length; first += 32 * run) {
      const int i = first + threadIdx.x % 32 * run, valid = max(0, min(run, left - i * span));
      if (i < length) cp_async<4 * run>(shared_address(target + i), source(i * span), 4 * valid);
    }
  }

  alignas(16) float x_[rows];
  alignas(8) float w_[columns / w_span];
};

// 128 of k for a warp's strip, from the start of its products to their promotion. A new one is
// zero.
template <class T, bool transposed, int count>
class PartialSums {
 public:
  // The four pairs of descriptors are a(step) and b(step), and the strip is that from `first`.
  template <class A, class B, class Scales>
  __device__ void start(A a, B b, const Scales& scales, int first) {
    wgmma_fence();
#pragma unroll
    for (int step = 0; step < 4; ++step) wgmma<T, true, true>(sums_, a(step), b(step), step > 0);
    wgmma_commit();
    if constexpr (scaling == "block") {
      wgmma_wait<1>();  // Waits for nothing, but keeps the loads from holding up the products.
      scales.template for_each<count, transposed>(
          first, [&](int i, float x, float w) { factors_[i] = x * w; });
    }
  }

  __device__ void wait() {
    wgmma_wait<0>();
    fence_operands(sums_);
  }

  __device__ void promote(float (&accumulators)[count]) const {
#pragma unroll
    for (int i = 0; i < count; ++i) {
      accumulators[i] += (scaling == "block" ? factors_[i] : 1) * float(sums_[i]);
    }
  }

  // After the last promotion, with the last stage's scales.
  template <class Scales>
  __device__ static void complete(float (&accumulators)[count], const Scales& scales, int first) {
    if constexpr (scaling != "block") {
      scales.template for_each<count, transposed>(
          first, [&](int i, float x, float w) { accumulators[i] = accumulators[i] * x * w; });
    }
  }

 private:
  PartialSum sums_[count] = {};
  float factors_[count] = {};  // Most are the same, and take one register.
};

}  // namespace tilesmith
