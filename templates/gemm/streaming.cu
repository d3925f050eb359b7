// GEMM for skinny shapes on Hopper, where the time goes to reading one wide operand once. TMA
// streams it through a ring of stages. It takes wgmma's side of 64 rows whichever operand it is, so
// the narrow one wastes nothing down to a width of 8. To fill the card, the blocks of a cluster
// split k. With `interleave` they take its tiles in rotation, so that a row's reads lie close.
#include "output.cuh"
#include "tilesmith/cluster_sum.cuh"
#include "tilesmith/pipeline.cuh"
#include "tilesmith/wgmma.cuh"

using namespace tilesmith;

using WideTile = SwizzledTile<tile_wide, wide_k_major>;
using NarrowTile = SwizzledTile<tile_narrow, narrow_k_major, narrow_row_bytes>;

constexpr int consumer_warps = tile_wide / 16;
constexpr int wide_depth = 128 / sizeof(WideElement);  // Of one swizzled tile.
constexpr int tile_m = streams_a ? tile_wide : tile_narrow;
constexpr int tile_n = streams_a ? tile_narrow : tile_wide;

using TileSum = ClusterSum<tile_m, tile_n, 1, 32 * consumer_warps>;

struct Stage {
  u8 wide[tile_k / wide_depth][WideTile::bytes];
  u8 narrow[tile_k / 64][NarrowTile::bytes];
};

// The ring follows it, and then the cluster's inbox.
struct alignas(1024) Control {
  Pipeline<16> pipeline;
  Barrier delivered;
};

// `depth` counts in 16s from the start of the stage, here and below.
__device__ u64 narrow_descriptor(const Stage& stage, int depth) {
  return NarrowTile::descriptor(shared_address(stage.narrow[depth / 4]), 0, depth % 4);
}

// wgmma cannot mix e4m3 with f16, so those weights pass through registers, and widen there.
__device__ void widen(const Stage& stage, int warp, int depth, u32 (&fragment)[4]) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const u32 offset =
        swizzled<128>(16 * warp + lane / 4 + i % 2 * 8, depth % 8 * 16 + i / 2 * 8 + lane % 4 * 2);
    const u16 pair = *reinterpret_cast<const u16*>(stage.wide[depth / 8] + offset);
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(fragment[i]) : "h"(pair));
  }
}

__device__ void multiply(const Stage& stage, int warp, float (&accumulators)[tile_narrow / 2]) {
  u32 fragments[tile_k / 16][4];
  if constexpr (sizeof(WideElement) == 1) {
#pragma unroll
    for (int depth = 0; depth < tile_k / 16; ++depth) widen(stage, warp, depth, fragments[depth]);
  }
  wgmma_fence();
#pragma unroll
  for (int depth = 0; depth < tile_k / 16; ++depth) {
    const u64 narrow = narrow_descriptor(stage, depth);
    if constexpr (sizeof(WideElement) == 1) {
      wgmma<CElement, true, narrow_k_major>(accumulators, fragments[depth], narrow, true);
    } else {
      const u64 wide =
          WideTile::descriptor(shared_address(stage.wide[depth / 4]), warp / 4 * 64, depth % 4);
      wgmma<CElement, wide_k_major, narrow_k_major>(accumulators, wide, narrow, true);
    }
  }
  wgmma_commit();
  wgmma_wait<0>();
}

extern "C" __global__ void __launch_bounds__(32 * consumer_warps + 32)
    gemm(const __grid_constant__ TensorMap wide, const __grid_constant__ TensorMap narrow,
         CElement* C, float* partials, int m, int n, int k, i64 ldc, float alpha, float beta,
         u32 stages, int inbox_offset, int evict_first, int interleave) {
  Control& control = *dynamic_shared<Control>();
  Stage* ring = reinterpret_cast<Stage*>(&control + 1);
  const TileSum total{reinterpret_cast<float*>(ring),
                      reinterpret_cast<Accumulators<4>*>(dynamic_shared<u8>() + inbox_offset),
                      control.delivered};
  const u32 tile = blockIdx.x / cluster_size();
  const u32 narrow_tiles = ceil_div(streams_a ? n : m, tile_narrow);
  const int first_wide = tile / narrow_tiles * tile_wide;
  const int first_narrow = tile % narrow_tiles * tile_narrow;
  const int share = blockIdx.y * cluster_size() + cluster_rank();
  const int shares = gridDim.y * cluster_size();
  const int length = ceil_div(ceil_div(k, tile_k), shares) * tile_k;
  const int first_k = share * (interleave ? tile_k : length);
  const int end_k = interleave ? k : min(k, first_k + length);
  const int k_stride = (interleave ? shares : 1) * tile_k;
  const int warp = warp_index();
  Cursor at{stages};

  if (warp == 0) control.pipeline.init(consumer_warps);
  total.prepare();
  __syncthreads();
  if (warp == consumer_warps) {
    if (!elected()) return;
    wide.prefetch();
    narrow.prefetch();
    wait_for_earlier_launches();
#pragma unroll 1
    for (int depth = first_k; depth < end_k; depth += k_stride, at.advance()) {
      Stage& stage = ring[at.stage];
      Barrier& arrived = control.pipeline.acquire(at, sizeof(Stage));
#pragma unroll
      for (int i = 0; i < tile_k / wide_depth; ++i) {
        WideTile::load(shared_address(stage.wide[i]), wide, first_wide, depth + i * wide_depth,
                       arrived, evict_first);
      }
#pragma unroll
      for (int i = 0; i < tile_k / 64; ++i) {
        NarrowTile::load(shared_address(stage.narrow[i]), narrow, first_narrow, depth + i * 64,
                         arrived, false);
      }
    }
    return;
  }

  wait_for_earlier_launches();
  allow_next_launch();
  float accumulators[tile_narrow / 2] = {};
  fence_operands(accumulators);
#pragma unroll 1
  for (int depth = first_k; depth < end_k; depth += k_stride, at.advance()) {
    control.pipeline.wait(at);
    multiply(ring[at.stage], warp, accumulators);
    sizeof(WideElement) == 1 ? control.pipeline.release(at.stage)
                             : control.pipeline.release_unfenced(at.stage);
  }
  fence_operands(accumulators);

  // The sums take the ring's place, turned to lie as C does.
  sync_first<32 * consumer_warps>();
#pragma unroll
  for (int i = 0; i < tile_narrow / 2; ++i) {
    const int along_wide = 16 * warp + threadIdx.x % 32 / 4 + i % 4 / 2 * 8;
    const int along_narrow = i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2;
    (streams_a ? total.at(0, along_wide, along_narrow) : total.at(0, along_narrow, along_wide)) =
        accumulators[i];
  }
  const Output output{C, partials, m, n, ldc, alpha, beta, int(gridDim.y)};
  total.finish([&](int row, int column, const Accumulators<4>& four) {
    output.store(blockIdx.y, (streams_a ? first_wide : first_narrow) + row,
                 (streams_a ? first_narrow : first_wide) + column, four);
  });
}
