// For filters so small that memory is the limit. A thread computes a small tile in straight-line
// code, so all its loads are in flight at once, and short-lived blocks sweep the image in order, as
// a copy does. Neighbours load each other's halo again, which the L1 cache serves at no cost in
// registers, barriers or shuffles.
#include "rows.cuh"

constexpr int window_height = thread_height + filter_height - 1;

// `own` points at the thread's first column. The vectors outside the image are left for
// repeat_edges(), which is a step of its own because it waits for the loads.
__device__ inline void load(Row& row, const Columns& columns, const float* own) {
#pragma unroll
  for (int vector = 0; vector < vectors; ++vector) {
    if (columns.inside(vector))
      row.loaded[vector] = *reinterpret_cast<const Pixels*>(own + columns.offset(vector));
  }
}

__device__ inline void repeat_edges(Row& row, const Columns& columns) {
  if (columns.inside(0) && columns.inside(vectors - 1)) return;
  const auto fill_outside = [&](int vector, float edge) {
#pragma unroll
    for (float& pixel : row.loaded[vector].at) pixel = columns.inside(vector) ? pixel : edge;
  };
#pragma unroll
  for (int vector = vectors_before - 1; vector >= 0; --vector) {
    fill_outside(vector, row.loaded[vector + 1].at[0]);
  }
#pragma unroll
  for (int vector = vectors_before + 1; vector < vectors; ++vector) {
    fill_outside(vector, row.loaded[vector - 1].at[vector_width - 1]);
  }
}

extern "C" __global__ void __launch_bounds__(block_width* block_height, resident_blocks)
    conv2d(const float* image, const float* filter, float* result, int height, int width,
           u32 image_pitch_bytes, u32 result_pitch_bytes) {
  const int x = (blockIdx.x * block_width + threadIdx.x) * thread_width;
  const int top =
      (blockIdx.y * block_height + (block_height > 1 ? threadIdx.y : 0)) * thread_height;
  allow_next_launch();
  wait_for_earlier_launches();
  if (x >= width || top >= height) return;
  const Columns columns{x, width};

  Row rows[window_height];
#pragma unroll
  for (int y = 0; y < window_height; ++y) {
    load(rows[y], columns,
         below(image + x, clamped(top - reach(filter_height) + y, height), image_pitch_bytes));
  }
  const Taps taps(filter);

  Accumulators accumulators[thread_height] = {};
#pragma unroll
  for (int y = 0; y < window_height; ++y) {
    repeat_edges(rows[y], columns);
#pragma unroll
    for (int i = 0; i < filter_height; ++i) {
      if (0 <= y - i && y - i < thread_height)
        taps.apply(i, rows[y], accumulators[y - i], accumulators[y - i]);
    }
  }
#pragma unroll
  for (int y = 0; y < thread_height; ++y) {
    if (top + y < height)
      columns.store(accumulators[y], below(result + x, top + y, result_pitch_bytes));
  }
}
