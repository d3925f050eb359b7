// 8-bit products in streaming's main loop.
#include "../gemm/streaming_stage.cuh"
#include "promotion.cuh"

struct Products : ProductsBase {
  using Sums = PartialSums<WideElement, !streams_a, count>;

  static constexpr int blocks = tile_k / scale_block;

  struct Stage : Tiles {
    TileScales<tile_m, tile_n> scales[scaling == "block" ? blocks : 1];
  };

  static constexpr bool copies = true;

  __device__ static void copy(Stage& stage, const Output& output, const Span& span, int depth) {
    if (scaling != "block" && !span.ends_at(depth)) return;
    const int row = streams_a ? span.first_wide : span.first_narrow;
    const int column = streams_a ? span.first_narrow : span.first_wide;
#pragma unroll
    for (auto& scales : stage.scales) {
      scales.copy(output, row, column, depth, depth < span.end_k);
      depth += scale_block;
    }
  }

  __device__ void multiply(const Stage& stage, int depth, float (&accumulators)[count]) const {
#pragma unroll
    for (int block = 0; block < blocks; ++block) {
      Sums sums;
      sums.start([&](int step) { return stage.wide_descriptor(warp, 4 * block + step); },
                 [&](int step) { return stage.narrow_descriptor(4 * block + step); },
                 stage.scales[scaling == "block" ? block : 0], 16 * warp);
      sums.wait();
      sums.promote(accumulators);
    }
    if (span.ends_at(depth)) Sums::complete(accumulators, stage.scales[0], 16 * warp);
    __syncwarp();  // Every lane has read its scales.
  }
};

static_assert(sizeof(Products::Stage) == stage_bytes);

#include "../gemm/streaming.cuh"
