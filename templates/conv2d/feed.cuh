// Feeds a block the rows of its strip through shared memory: one batch arrives while the other is
// used. Registers would not do. The compiler counts all of a loop's loads on one scoreboard, so a
// wait for the oldest row is a wait for the newest.
//
//     | . x x x | o o o o | o o o o | ... | o o o o | x x x . |      o: vectors   x: the halo
//
// The halo is copied a pixel at a time, from clamped columns, and follows the last vector that is
// inside the image. So whoever reads a row never meets an edge.
#pragma once

#include "rows.cuh"

#if __CUDA_ARCH__ >= 800
#include "tilesmith/shared_memory.cuh"
#endif

template <class T>
__device__ void start_copy(T* target, const T* source) {
#if __CUDA_ARCH__ >= 800
  cp_async<sizeof(T)>(shared_address(target), source, sizeof(T));
#else
  *target = *source;
#endif
}

// Also waits until every thread has finished with the batch before.
__device__ inline void finish_copies() {
#if __CUDA_ARCH__ >= 800
  cp_async_commit();
  cp_async_wait<0>();
#endif
  __syncthreads();
}

constexpr int span = block_width * thread_width;

// cp.async is fastest where a line of the image lands on a line of shared memory.
constexpr int line_bytes = 128;
constexpr int line_vectors = line_bytes / sizeof(Pixels);
constexpr int margin = ceil_div(vectors_before, line_vectors) * line_vectors;

struct alignas(line_bytes) StagedRow {
  Pixels at[margin + span / vector_width + vectors - vectors_before - vectors_owned];
};

using Batch = StagedRow[batch_rows];

__device__ inline Row own_part(const StagedRow& staged) {
  Row row;
#pragma unroll
  for (int i = 0; i < vectors; ++i) {
    row.loaded[i] = staged.at[margin - vectors_before + threadIdx.x * vectors_owned + i];
  }
  return row;
}

struct Feed {
  const float* image;
  int width;
  u32 pitch_bytes;
  int left;  // The block's first column.
  // The strip's rows that are inside the image. A batch that runs past them repeats the last, which
  // is cheaper than a condition on each copy.
  int least_row, greatest_row;

  // Starts to copy the rows first_row, first_row + direction, and so on.
  __device__ void request(Batch& batch, int first_row, int direction) const {
    const int inside = min(span, width - left);
    const auto source = [&](int row, int column) {
      const int y = min(max(first_row + direction * row, least_row), greatest_row);
      return below(image + column, y, pitch_bytes);
    };
#pragma unroll
    for (int part = 0; part < vectors_owned; ++part) {
      const int vector = part * block_width + threadIdx.x;
      if (vector * vector_width >= inside) break;
#pragma unroll
      for (int row = 0; row < batch_rows; ++row) {
        start_copy(batch[row].at + margin + vector,
                   reinterpret_cast<const Pixels*>(source(row, left + vector * vector_width)));
      }
    }

    constexpr int halo = filter_width - 1;
    constexpr int across = halo > 0 ? halo : 1;
    constexpr int down = block_width / across;
    const int side = int(threadIdx.x % across) - reach(filter_width);
    const int column = side < 0 ? side : inside + side;
    if (int(threadIdx.x) >= down * halo) return;
#pragma unroll
    for (int first = 0; first < batch_rows; first += down) {
      if (const int row = first + threadIdx.x / across; row < batch_rows) {
        start_copy(reinterpret_cast<float*>(batch[row].at + margin) + column,
                   source(row, clamped(left + column, width)));
      }
    }
  }
};
