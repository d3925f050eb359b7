// How a warp writes the results of its 16 queries.
#pragma once

#include "softmax.cuh"
#include "tiles.cuh"

using Accumulators = float[d / 2];

// A quad's floats fill a sector of 32 bytes, so they go straight from the registers.
__device__ inline void store_floats(float* target, const Accumulators& accumulators, int rows) {
  const int lane = threadIdx.x % 32;
  target += lane / 4 * d + lane % 4 * 2;
#pragma unroll
  for (int i = 0; i < d / 2; i += 2) {
    if (lane / 4 + 8 * row_of(i) >= rows) continue;
    *reinterpret_cast<Vector<float, 2>*>(target + 8 * row_of(i) * d + i / 4 * 8) = {
        accumulators[i], accumulators[i + 1]};
  }
}

// Narrower elements pass through the warp's shared memory, a slab at a time, and leave in whole
// lines.
template <class T>
__device__ inline void store_rounded(T* target, Accumulators& accumulators, int rows, u8* staging) {
  using Line = Vector<u32, 4>;
  constexpr int width = Tile<16>::row_bytes / 2;
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int first = 0; first < d; first += width) {
    __syncwarp();
#pragma unroll
    for (int column = 0; column < width; column += 16) {
      float* eight = accumulators + (first + column) / 2;
      u32 pairs[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) pairs[i] = Pieces<T, 1>::take(eight[2 * i], eight[2 * i + 1]);
      stmatrix(shared_address(staging) + Tile<16>::offset(lane % 16, column + lane / 16 * 8),
               pairs);
    }
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 16 * width; i += 32 * 8) {
      const int row = i / width + lane * 8 / width, column = lane * 8 % width;
      const Line line = *reinterpret_cast<Line*>(staging + Tile<16>::offset(row, column));
      if (row < rows) *reinterpret_cast<Line*>(target + row * d + first + column) = line;
    }
  }
}

// `row` counts through all batches, and `rows` of the 16 exist. The sums are used up.
__device__ inline void store(const Output& output, int slice, i64 row, int rows,
                             Accumulators& accumulators, const Softmax& softmax, u8* staging) {
  const Weights weights[2] = {softmax.weights(0), softmax.weights(1)};
  if (output.slices > 1) {
    row += slice * output.rows;
    store_floats(output.partial_sums + row * d, accumulators, rows);
    const int lane = threadIdx.x % 32, own = lane / 4 + lane % 4 * 8;
    if (lane % 4 < 2 && own < rows) {
      output.partial_weights[row + own] = lane % 4 == 0 ? weights[0] : weights[1];
    }
    return;
  }
  const float inverse[2] = {__fdividef(1, weights[0].total), __fdividef(1, weights[1].total)};
#pragma unroll
  for (int i = 0; i < d / 2; ++i) accumulators[i] *= inverse[row_of(i)];
  if constexpr (split_operands) {
    store_floats(reinterpret_cast<float*>(output.O) + row * d, accumulators, rows);
  } else {
    store_rounded(output.O + row * d, accumulators, rows, staging);
  }
}
