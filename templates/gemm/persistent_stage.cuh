// A stage of persistent.cuh's ring, and the two types that an operation may give that main loop in
// place of gemm's: how a stage is multiplied, and which matrices the tiles belong to.
#pragma once

#include "output.cuh"
#include "tasks.cuh"
#include "tilesmith/wgmma.cuh"

using namespace tilesmith;

using ATile = SwizzledTile<tile_m, a_k_major, 128, cluster_n>;
using BTile = SwizzledTile<tile_n, b_k_major, b_row_bytes, cluster_m>;
using MatrixTasks = BlockTasks<tile_m, tile_n, tile_k, cluster_m, cluster_n>;

constexpr int strips = tile_m / team / 64;  // Of 64 rows, for each warpgroup.

struct alignas(1024) Tiles {
  u8 a[ATile::bytes];
  u8 b[BTile::bytes];

  // For the stage's `step`th product.
  __device__ u64 a_descriptor(int row, int step) const {
    return ATile::descriptor(shared_address(a), row, step);
  }

  __device__ u64 b_descriptor(int step) const {
    return BTile::descriptor(shared_address(a) + ATile::bytes, 0, step);
  }
};

struct PlainProducts {
  using Stage = Tiles;

  // Whether the producer's whole warp adds something to each stage, by cp_async.
  static constexpr bool copies = false;
  __device__ static void copy(Stage&, const Output&, const Task&, int depth, bool is_last) {}

  // Nothing to clear: the first step replaces the accumulators.
  __device__ static void start(float (&accumulators)[strips][tile_n / 2]) {}

  // For the warpgroup's first `used` strips, from `first_row`. It returns with products under way,
  // so the next step's are queued before these end.
  template <int used, class Release>
  __device__ static void multiply(const Stage& stage, int first_row, bool is_first,
                                  float (&accumulators)[strips][tile_n / 2],
                                  Release release_previous) {
    wgmma_fence();
#pragma unroll
    for (int step = 0; step < 4; ++step) {
#pragma unroll
      for (int strip = 0; strip < used; ++strip) {
        wgmma<Element, a_k_major, b_k_major>(accumulators[strip],
                                             stage.a_descriptor(first_row + 64 * strip, step),
                                             stage.b_descriptor(step), !is_first || step > 0);
      }
    }
    wgmma_commit();
    wgmma_wait<1>();
    release_previous();
  }

  // Completes the accumulators, and is then done with the `last` stage.
  template <int used>
  __device__ static void finish(const Stage& last, int first_row,
                                float (&accumulators)[strips][tile_n / 2]) {
    wgmma_wait<0>();
#pragma unroll
    for (int strip = 0; strip < used; ++strip) fence_operands(accumulators[strip]);
  }
};

// The tiles of one product.
struct PlainTasks {
  MatrixTasks matrix;

  // Whether of_grid() reads device memory. It is then called by whole warps.
  static constexpr bool on_device = false;
  __device__ Task of_grid(u32 index) const { return matrix.of_grid(index); }

  // The task's part of each tensor map, and of the output.
  __device__ static const TensorMap& a(const TensorMap& map, const Task&) { return map; }
  __device__ static const TensorMap& b(const TensorMap& map, const Task&) { return map; }
  __device__ static const TensorMap& c(const TensorMap& map, const Task&) { return map; }
  __device__ static const Output& output(const Output& all, const Task&) { return all; }

  // False only for rows of C's map that belong to another product.
  __device__ static bool has_row(const Task&, int row) { return true; }
};
