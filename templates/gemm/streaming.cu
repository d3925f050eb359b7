// GEMM for skinny and middle-sized shapes on Hopper, with one tile for each block. TMA streams both
// operands through a ring of stages. Either may take wgmma's side of 64 rows: that one is called
// wide, and the other, which wastes nothing down to a width of 8, narrow. To fill the card, the
// blocks along a cluster's y split k. With `interleave` they take its tiles in rotation, so that a
// row's reads lie close.
//
// These calls last a few microseconds, and one warp needs 0.1 of them for 40 dependent
// instructions. So the plan does the divisions, and what the end needs is found during the wait
// for the first loads.
#include "epilogue.cuh"
#include "tilesmith/cluster_sum.cuh"
#include "tilesmith/pipeline.cuh"
#include "tilesmith/wgmma.cuh"

using namespace tilesmith;

using WideTile = SwizzledTile<tile_wide, wide_k_major>;
using NarrowTile = SwizzledTile<tile_narrow, narrow_k_major, narrow_row_bytes>;
using WarpEpilogue = Epilogue<chunk, epilogue_slots, !streams_a>;

constexpr int consumer_warps = tile_wide / 16;
constexpr int wide_depth = 128 / sizeof(WideElement);  // Of one swizzled tile.
constexpr int count = tile_narrow / 2;                 // Of a thread's accumulators.
constexpr bool from_registers = tile_narrow == 8;      // Too narrow for the epilogue's squares.

struct Stage {
  u8 wide[tile_k / wide_depth][WideTile::bytes];
  u8 narrow[tile_k / 64][NarrowTile::bytes];
};

// The ring follows it, and then the cluster's inbox.
struct alignas(1024) Control {
  Pipeline<most_stages> pipeline;
  Barrier delivered[consumer_warps];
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

__device__ void start_products(const Stage& stage, int warp, float (&accumulators)[count]) {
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
}

// This block's tile, and its part of k.
struct Work {
  int first_wide, first_narrow, first_k, end_k, k_stride;
};

__device__ void produce(Control& control, Stage* ring, Cursor at, const Work& work,
                        const TensorMap& wide, const TensorMap& narrow, bool evict_wide_first,
                        bool evict_narrow_first) {
#pragma unroll 1
  for (int depth = work.first_k; depth < work.end_k; depth += work.k_stride, at.advance()) {
    Stage& stage = ring[at.stage];
    Barrier& arrived = control.pipeline.acquire(at, sizeof(Stage));
#pragma unroll
    for (int i = 0; i < tile_k / wide_depth; ++i) {
      WideTile::load(shared_address(stage.wide[i]), wide, work.first_wide, depth + i * wide_depth,
                     arrived, evict_wide_first);
    }
#pragma unroll
    for (int i = 0; i < tile_k / 64; ++i) {
      NarrowTile::load(shared_address(stage.narrow[i]), narrow, work.first_narrow, depth + i * 64,
                       arrived, evict_narrow_first);
    }
  }
}

// Where the products take about as long as the loads, a stage is released one step late, so that
// the next step's are already queued. Otherwise it is better to have the stage loading again.
__device__ void consume(Control& control, const Stage* ring, Cursor at, const Work& work, int warp,
                        float (&accumulators)[count]) {
  fence_operands(accumulators);
  u32 previous = 0;
#pragma unroll 1
  for (int depth = work.first_k; depth < work.end_k; depth += work.k_stride, at.advance()) {
    control.pipeline.wait(at);
    start_products(ring[at.stage], warp, accumulators);
    wgmma_wait<releases_late>();
    if constexpr (sizeof(WideElement) == 1) {
      control.pipeline.release(at.stage);
    } else if (!releases_late || depth > work.first_k) {
      control.pipeline.release_unfenced(releases_late ? previous : at.stage);
    }
    previous = at.stage;
  }
  wgmma_wait<0>();
  fence_operands(accumulators);
}

// Starts to bring the first `length` of k into the L2 cache, two threads to a row. Unlike TMA this
// needs no descriptor, so memory is at work while that is being fetched. It reads nothing, and so
// may come before the wait for earlier launches.
__device__ void prefetch(const WideElement* wide, i64 pitch, int rows, const Work& work,
                         int length) {
  const int row = work.first_wide + threadIdx.x / 2;
  const int first = work.first_k + threadIdx.x % 2 * wide_depth / 2;
  const int room = row < rows ? min(length, work.end_k - first) : 0;
#pragma unroll
  for (int along = 0; along < 256; along += wide_depth) {
    if (along >= room) continue;
    asm volatile("prefetch.global.L2 [%0];" ::"l"(wide + row * pitch + first + along));
  }
}

extern "C" __global__ void __launch_bounds__(32 * consumer_warps + 32)
    gemm(const __grid_constant__ TensorMap wide, const __grid_constant__ TensorMap narrow,
         const __grid_constant__ TensorMap c, const WideElement* wide_matrix, i64 wide_pitch,
         int prefetch_k, int wide_along_x, int k_step, int k_length, int k_stride, u32 stages,
         int evict_wide_first, int evict_narrow_first, int m, int n, int k, int inbox_offset,
         CElement* C, float* partials, i64 ldc, float alpha, float beta, int slices,
         int store_by_tma) {
  Control& control = *dynamic_shared<Control>();
  Stage* ring = reinterpret_cast<Stage*>(&control + 1);
  const int warp = warp_index();
  const int first_k = blockIdx.y * k_step;
  const Work work{int(wide_along_x ? blockIdx.x : blockIdx.z) * tile_wide,
                  int(wide_along_x ? blockIdx.z : blockIdx.x) * tile_narrow, first_k,
                  min(k, first_k + k_length), k_stride};
  const bool splits_k = cluster_dim_y() > 1;
  if (warp == consumer_warps) {
    if (elected()) {
      wide.prefetch();
      narrow.prefetch();
    }
    if (splits_k) cluster_arrive();
    __syncthreads();
    wait_for_earlier_launches();
    if (elected()) {
      produce(control, ring, {stages}, work, wide, narrow, evict_wide_first, evict_narrow_first);
    }
    return;
  }

  if (wide_k_major && prefetch_k > 0)
    prefetch(wide_matrix, wide_pitch, streams_a ? m : n, work, prefetch_k);
  if (elected()) {
    if (warp < 4) control.pipeline.init(warp, consumer_warps);
    control.delivered[warp].init(1);
  }
  if (splits_k) cluster_arrive();
  __syncthreads();
  if (!from_registers && warp == 0 && elected()) c.prefetch();
  const ClusterSum<count> total(
      reinterpret_cast<Accumulators<4>*>(dynamic_shared<u8>() + inbox_offset),
      control.delivered[warp], warp);
  const Output output{C, partials, m, n, ldc, alpha, beta, slices};
  int row = streams_a ? work.first_wide + 16 * warp : work.first_narrow;
  int column = streams_a ? work.first_narrow : work.first_wide + 16 * warp;
  asm volatile("" : "+r"(row), "+r"(column) : "l"(C), "f"(alpha), "r"(store_by_tma));
  if (splits_k) cluster_wait();
  wait_for_earlier_launches();
  allow_next_launch();

  float accumulators[count] = {};
  consume(control, ring, {stages}, work, warp, accumulators);
  if (!total.owns()) total.send(accumulators);
  if (!from_registers) sync_first<32 * consumer_warps>();  // The epilogue takes the ring's place.
  if (!total.owns()) return;
  total.receive(accumulators);
  if constexpr (from_registers) {
    FragmentStore<!streams_a>(output, row, column).store(accumulators, cluster_index_y());
  } else {
    WarpEpilogue epilogue(reinterpret_cast<u8*>(ring) + warp * WarpEpilogue::bytes);
    if (store_by_tma) {
      epilogue.store_by_tma(accumulators, alpha, c, row, column, false);
    } else {
      epilogue.store(accumulators, output, cluster_index_y(), row, column);
    }
    epilogue.close();
  }
}
