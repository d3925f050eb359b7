// What `sliding` and `tiled` share. A thread owns thread_width columns of the result, and takes the
// image a row at a time, as aligned vectors that cover those columns' windows:
//
//     |  vector  |  vector  |  vector  |      vector_width = thread_width = 4, filter_width = 7
//        . x x x   o o o o   x x x .          o: the thread's columns   x: their halo
#pragma once

#include "window.cuh"

using Pixels = Vector<float, vector_width>;
using Accumulators = float[thread_width];

constexpr int vectors_before = ceil_div(reach(filter_width), vector_width);
constexpr int vectors_owned = thread_width / vector_width;
constexpr int vectors = vectors_before + vectors_owned + ceil_div(filter_width / 2, vector_width);

struct Row {
  Pixels loaded[vectors];

  // Counts from the first pixel of the first column's window.
  __device__ float operator[](int column) const {
    const int index = vectors_before * vector_width - reach(filter_width) + column;
    return loaded[index / vector_width].at[index % vector_width];
  }
};

// A thread's columns, from x on. The width is a whole number of vectors, so each of them lies
// wholly inside the image or wholly outside.
struct Columns {
  int x, width;

  __device__ static constexpr int offset(int vector) {
    return (vector - vectors_before) * vector_width;
  }

  __device__ bool inside(int vector) const {
    if (vector == vectors_before) return true;
    return vector < vectors_before ? x >= -offset(vector) : width - x > offset(vector);
  }

  // `own` points at column x.
  __device__ void store(const Accumulators& accumulators, float* own) const {
#pragma unroll
    for (int vector = 0; vector < vectors_owned; ++vector) {
      if (!inside(vectors_before + vector)) continue;
      Pixels pixels;
#pragma unroll
      for (int i = 0; i < vector_width; ++i) pixels.at[i] = accumulators[vector * vector_width + i];
      write(reinterpret_cast<Pixels*>(own) + vector, pixels);
    }
  }

 private:
  // Nobody reads the result here, so it may as well leave the L2 cache to the halos.
  __device__ static void write(Pixels* target, const Pixels& pixels) {
#ifdef __CUDA_ARCH__
    if constexpr (evict_first && vector_width == 4) {
      return __stcs(reinterpret_cast<float4*>(target),
                    {pixels.at[0], pixels.at[1 % vector_width], pixels.at[2 % vector_width],
                     pixels.at[3 % vector_width]});
    }
#endif
    *target = pixels;
  }
};

// Constant memory feeds a multiply-add without taking a register, but a copy has to fill it before
// each launch.
__constant__ float constant_filter[filter_height][filter_width];

class Taps {
 public:
  __device__ explicit Taps(const float* filter) {
    if constexpr (taps_in == "registers") {
#pragma unroll
      for (int i = 0; i < filter_height * filter_width; ++i) {
        held_[i / filter_width][i % filter_width] = filter[i];
      }
    }
  }

  // after = before + row i of the filter, applied to `row`. The two may be the same.
  __device__ void apply(int i, const Row& row, const Accumulators& before,
                        Accumulators& after) const {
#pragma unroll
    for (int j = 0; j < filter_width; ++j) {
      const float tap = taps_in == "registers" ? held_[i][j] : constant_filter[i][j];
#pragma unroll
      for (int x = 0; x < thread_width; ++x)
        after[x] = tap * row[x + j] + (j == 0 ? before : after)[x];
    }
  }

 private:
  float held_[filter_height][filter_width];
};
