// A thread walks along a strip of the image, and reads each row once. The row adds to all the
// filter_height results whose windows it crosses, and completes the oldest:
//
//     accumulators[i] = accumulators[i - 1] + (row i of the filter, applied to the image's row)
//
// A multiply-add may write another register than it reads, so the sums move along for free. The
// loop therefore needs no unrolling, and fits the instruction cache even for large filters.
#include "feed.cuh"

// Near a strip's ends, some of the sums are other strips' results. `trimmed` leaves those out.
template <bool upwards, bool trimmed>
__device__ void slide(Accumulators (&accumulators)[filter_height], const Taps& taps, const Row& row,
                      int step, int results) {
#pragma unroll
  for (int i = filter_height - 1; i >= 0; --i) {
    if (trimmed && u32(step - i) >= u32(results)) continue;
    Accumulators zeros = {};
    taps.apply(upwards ? filter_height - 1 - i : i, row, i > 0 ? accumulators[i - 1] : zeros,
               accumulators[i]);
  }
}

// Computes `results` rows from `top` on.
template <bool upwards>
__device__ void walk(Batch (&batches)[2], const Feed& feed, const float* filter, float* result,
                     u32 pitch_bytes, int top, int results) {
  constexpr int direction = upwards ? -1 : 1;
  const int steps = results + filter_height - 1;
  const int first_row = top - reach(filter_height) + (upwards ? steps - 1 : 0);
  feed.request(batches[0], first_row, direction);
  const Taps taps(filter);
  const Columns columns{feed.left + int(threadIdx.x) * thread_width, feed.width};
  float* target = below(result + columns.x, upwards ? top + results - 1 : top, pitch_bytes);

  Accumulators accumulators[filter_height] = {};
#pragma unroll 1
  for (int step = 0, turn = 0; step < steps; turn ^= 1) {
    const int end = min(step + batch_rows, steps);
    finish_copies();
    if (end < steps) feed.request(batches[turn ^ 1], first_row + direction * end, direction);
    const StagedRow* staged = batches[turn];
#pragma unroll 1
    do {
      const Row row = own_part(*staged++);
      const bool completes = step >= filter_height - 1;
      if (trim && (!completes || step >= results)) {
        slide<upwards, true>(accumulators, taps, row, step, results);
      } else {
        slide<upwards, false>(accumulators, taps, row, step, results);
      }
      // A thread outside the image is here only to copy.
      if (completes && columns.x < columns.width) {
        columns.store(accumulators[filter_height - 1], target);
        target = (float*)((char*)target + direction * i64(pitch_bytes));
      }
    } while (++step < end);
  }
}

extern "C" __global__ void __launch_bounds__(block_width, 1)
    conv2d(const float* image, const float* filter, float* result, int height, int width,
           u32 image_pitch_bytes, u32 result_pitch_bytes, int strip_height) {
  __shared__ Batch batches[2];
  const int top = blockIdx.y * strip_height;
  const int results = min(strip_height, height - top);
  const Feed feed{image,
                  width,
                  image_pitch_bytes,
                  int(blockIdx.x) * span,
                  max(top - reach(filter_height), 0),
                  min(top + results + filter_height / 2, height) - 1};
  allow_next_launch();
  wait_for_earlier_launches();

  // Strips that walk in opposite directions come to the rows that they share at the same time, so
  // one of them finds those in the L2 cache.
  if (alternate && blockIdx.y % 2 == 1) {
    walk<true>(batches, feed, filter, result, result_pitch_bytes, top, results);
  } else {
    walk<false>(batches, feed, filter, result, result_pitch_bytes, top, results);
  }
}
