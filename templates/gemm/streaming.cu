// GEMM for skinny and middle-sized shapes on Hopper, with one tile for each block. TMA streams both
// operands through a ring of stages. Either may take wgmma's side of 64 rows: that one is called
// wide, and the other, which wastes nothing down to a width of 8, narrow. To fill the card, the
// blocks along a cluster's y split k. With `interleave` they take its tiles in rotation, so that a
// row's reads lie close. With multicast, the blocks along its x share one operand's tile, and
// those along its z the other's. That matters most where rows straddle the cache's lines, which
// halves the rate at which one multiprocessor can ask for them.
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

struct Arguments {
  TILESMITH_MEMBERS(Arguments)
};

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
  Multicast wide, narrow;

  __device__ explicit Work(const Arguments& args)
      : first_wide((args.wide_along_x ? blockIdx.x : blockIdx.z) * tile_wide),
        first_narrow((args.wide_along_x ? blockIdx.z : blockIdx.x) * tile_narrow),
        first_k(blockIdx.y * args.k_step),
        end_k(min(args.k, first_k + args.k_length)),
        k_stride(args.k_stride) {
    if (!multicasts) return;
    wide = args.wide_along_x ? Multicast::along_z() : Multicast::along_x();
    narrow = args.wide_along_x ? Multicast::along_x() : Multicast::along_z();
  }

  // The blocks that write into this one's ring, and into whose rings it writes.
  __device__ u32 partners() const { return wide.mask | narrow.mask; }
};

__device__ void produce(Control& control, Stage* ring, const Work& work, const Arguments& args) {
  Cursor at{args.stages};
#pragma unroll 1
  for (int depth = work.first_k; depth < work.end_k; depth += work.k_stride, at.advance()) {
    Stage& stage = ring[at.stage];
    Barrier& arrived = control.pipeline.acquire(at, sizeof(Stage));
#pragma unroll
    for (int i = 0; i < tile_k / wide_depth; ++i) {
      WideTile::load(shared_address(stage.wide[i]), args.wide, work.first_wide,
                     depth + i * wide_depth, arrived, args.evict_wide_first, work.wide,
                     args.wide_box_rows);
    }
#pragma unroll
    for (int i = 0; i < tile_k / 64; ++i) {
      NarrowTile::load(shared_address(stage.narrow[i]), args.narrow, work.first_narrow,
                       depth + i * 64, arrived, args.evict_narrow_first, work.narrow,
                       args.narrow_box_rows);
    }
  }
}

// A small stage is released one step late, since the wait for its products would take longer than
// the next one's load. A ring of large stages has too few to hold one back.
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
      const u32 stage = releases_late ? previous : at.stage;
      if constexpr (multicasts) {
        // A partner may be gone by the time of a release that it does not wait for.
        const bool awaited = depth + int(at.stages - releases_late) * work.k_stride < work.end_k;
        control.pipeline.release_unfenced(stage, awaited ? work.partners() : 0);
      } else {
        control.pipeline.release_unfenced(stage);
      }
    }
    previous = at.stage;
  }
  wgmma_wait<0>();
  fence_operands(accumulators);
}

// Starts to bring the start of the wide tile into the L2 cache, two threads to a row. Unlike TMA
// this needs no descriptor, so memory is at work while that is being fetched. It reads nothing, and
// so may come before the wait for earlier launches.
__device__ void prefetch(const Work& work, const Arguments& args) {
  const int row = work.first_wide + threadIdx.x / 2;
  const int first = work.first_k + threadIdx.x % 2 * wide_depth / 2;
  const int length = row < args.wide_rows ? min(args.prefetch_k, work.end_k - first) : 0;
  const WideElement* start = args.wide_matrix + row * args.wide_pitch + first;
#pragma unroll
  for (int along = 0; along < 256; along += wide_depth) {
    if (along < length) asm volatile("prefetch.global.L2 [%0];" ::"l"(start + along));
  }
}

// `staging` is the warp's part of the ring, which no warp reads any more.
__device__ void store(const float (&accumulators)[count], const Arguments& args, u8* staging,
                      int row, int column) {
  if constexpr (from_registers) {
    FragmentStore<!streams_a>(args.output, row, column).store(accumulators, cluster_index_y());
  } else {
    WarpEpilogue epilogue(staging);
    if (args.store_by_tma) {
      epilogue.store_by_tma(accumulators, args.output.alpha, args.c, row, column, false);
    } else {
      epilogue.store(accumulators, args.output, cluster_index_y(), row, column);
    }
    epilogue.close();
  }
}

#ifdef TILESMITH_FUSED
// The wider the tile, the more threads share the registers.
constexpr int unused_registers = (tile_wide <= 128 ? 120 : tile_wide == 192 ? 80 : 48) - count;
using Strip = FusedStrip < Output, count, !streams_a, streams_a && !from_registers,
      unused_registers<8 ? 8 : unused_registers>;

// A gate leaves a transposed strip too narrow for the epilogue's squares too.
constexpr bool strip_stores = from_registers || (gated && !streams_a);

__device__ void store_fused(const float (&accumulators)[count], Strip& strip, const Arguments& args,
                            u8* staging, int row, int column) {
  if constexpr (strip_stores) {
    strip.store(accumulators);
  } else {
    WarpEpilogue epilogue(staging);
    epilogue.store_fused(accumulators, strip, args.c, row, column, false);
    epilogue.close();
  }
}
#endif

extern "C" __global__ void __launch_bounds__(32 * consumer_warps + 32)
    gemm(const __grid_constant__ Arguments args) {
  Control& control = *dynamic_shared<Control>();
  Stage* ring = reinterpret_cast<Stage*>(&control + 1);
  const int warp = warp_index();
  const Work work(args);
  const bool cooperates = multicasts || cluster_dim_y() > 1;
  if (warp == consumer_warps) {
    if (elected()) {
      args.wide.prefetch();
      args.narrow.prefetch();
    }
    if (cooperates) cluster_arrive();
    __syncthreads();
    if (multicasts) cluster_wait();
    wait_for_earlier_launches();
    if (elected()) produce(control, ring, work, args);
    return;
  }

  if (wide_k_major && args.prefetch_k > 0) prefetch(work, args);
  if (elected()) {
    const u32 readers = multicasts ? __popc(work.partners()) : 1;
    if (warp < 4) control.pipeline.init(warp, consumer_warps * readers);
    control.delivered[warp].init(1);
  }
  if (cooperates) cluster_arrive();
  __syncthreads();
  if (!from_registers && warp == 0 && elected()) args.c.prefetch();
  auto* inbox = reinterpret_cast<Accumulators<4>*>(dynamic_shared<u8>() + args.inbox_offset);
  const ClusterSum<count> total(inbox, control.delivered[warp], warp);
  int row = streams_a ? work.first_wide + 16 * warp : work.first_narrow;
  int column = streams_a ? work.first_narrow : work.first_wide + 16 * warp;
  asm volatile(""
               : "+r"(row), "+r"(column)
               : "f"(args.output.alpha));  // Found now, not at the end.
  if (cooperates) cluster_wait();
  wait_for_earlier_launches();
  allow_next_launch();
#ifdef TILESMITH_FUSED
  Strip strip(args.output, row, column);
  const bool uses_strip = strip_stores ? args.output.slices == 1 : args.store_by_tma;
  if (uses_strip && total.owns()) strip.start_early();
#endif

  float accumulators[count] = {};
  consume(control, ring, {args.stages}, work, warp, accumulators);
  if (!total.owns()) total.send(accumulators);
  if (!from_registers) sync_first<32 * consumer_warps>();
  if (!total.owns()) return;
  total.receive(accumulators);
#ifdef TILESMITH_FUSED
  u8* staging = reinterpret_cast<u8*>(ring) + warp * WarpEpilogue::bytes;
  if (uses_strip) return store_fused(accumulators, strip, args, staging, row, column);
#endif
  store(accumulators, args, reinterpret_cast<u8*>(ring) + warp * WarpEpilogue::bytes, row, column);
}
