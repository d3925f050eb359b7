// 8-bit products in persistent's main loop. One warpgroup multiplies while the other promotes.
#include "../gemm/persistent_stage.cuh"
#include "promotion.cuh"

struct Products {
  struct Stage : Tiles {
    TileScales<tile_m, tile_n> scales;
  };

  static constexpr bool copies = true;

  __device__ static void copy(Stage& stage, const Output& output, const Task& task, int depth,
                              bool is_last) {
    if (scaling == "block" || is_last)
      stage.scales.copy(output, task.row, task.column, depth, true);
  }

  __device__ static void start(float (&accumulators)[strips][tile_n / 2]) {
#pragma unroll
    for (int i = 0; i < strips * tile_n / 2; ++i) accumulators[i % strips][i / strips] = 0;
  }

  // The last strip's products are left under way, to hide the wait for the next stage. So a task
  // starts by promoting zeros.
  template <int, class Release>
  __device__ void multiply(const Stage& stage, int first_row, bool,
                           float (&accumulators)[strips][tile_n / 2], Release release_previous) {
#pragma unroll
    for (int strip = 0; strip < strips; ++strip) {
      const int row = first_row + 64 * strip;
      sums.wait();
      if (strip == 0) {
        __syncwarp();  // Every lane has read its scales.
        release_previous();
      }
      sums.promote(accumulators[(strip + strips - 1) % strips]);
      sums.start([&](int step) { return stage.a_descriptor(row, step); },
                 [&](int step) { return stage.b_descriptor(step); }, stage.scales, of_warp(row));
    }
  }

  template <int>
  __device__ void finish(const Stage& last, int first_row,
                         float (&accumulators)[strips][tile_n / 2]) {
    sums.wait();
    sums.promote(accumulators[strips - 1]);
    // The stores want aligned pairs of registers, which in the loop would put each accumulator in
    // its partial sum's bank. Adding zero is a copy that ptxas keeps, and so frees the loop's.
    if constexpr (scaling == "block" && strips == 2) {
#pragma unroll
      for (float& accumulator : accumulators[0]) accumulator += 0;
    }
#pragma unroll
    for (int strip = 0; strip < strips; ++strip) {
      sums.complete(accumulators[strip], last.scales, of_warp(first_row + 64 * strip));
    }
    __syncwarp();
  }

  __device__ static int of_warp(int row) { return row + threadIdx.x / 32 % 4 * 16; }

  PartialSums<Element, false, tile_n / 2> sums;
};

static_assert(sizeof(Products::Stage) == stage_bytes);

using WholeTasks = PlainTasks;

#include "../gemm/persistent.cuh"
