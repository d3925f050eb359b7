// GEMM for large shapes on Hopper. Each multiprocessor keeps one block, which takes tile after
// tile. One thread feeds a ring of stages by TMA, and runs ahead into the next tile while two
// warpgroups multiply with wgmma:
//
//   cooperative  both work on the same tile, half of its rows each: the least traffic. The second
//                lets the first take the last few steps ahead of it, so that their stores
//                overlap with each other's products.
//   pingpong     they take tiles in turns, so that one stores while the other multiplies
//
// The two blocks of a cluster take neighbouring tiles, and load half of their common operand each.
// With stream-K, two blocks share some of the tiles along k, and the later one stores them.
#include "epilogue.cuh"
#include "pack.cuh"
#include "stream_k.cuh"
#include "stream_k_fixup.cuh"
#include "tilesmith/pipeline.cuh"
#include "tilesmith/wgmma.cuh"

using namespace tilesmith;

using ATile = SwizzledTile<tile_m, a_k_major, 128, cluster_n>;
using BTile = SwizzledTile<tile_n, b_k_major, b_row_bytes, cluster_m>;
using WarpEpilogue = Epilogue<chunk, epilogue_stages>;
using WholeTasks = BlockTasks<tile_m, tile_n, 64, cluster_m, cluster_n>;
using Tasks = HelpedTasks<WholeTasks>;

constexpr int strips = tile_m / team / 64;  // Of 64 rows, for each warpgroup.
constexpr int stagger = stages - 1;         // The most that the ring can hold back.

#ifdef TILESMITH_FUSED
// A consumer has 240 registers, and keeps about 48 for other things than sums.
constexpr int unused_registers = 192 - strips * tile_n / 2;
using Strip = FusedStrip < Output, tile_n / 2, false, true,
      unused_registers<12 ? 12 : unused_registers>;

// Steps before a tile's end at which its bias and residual are asked for. Much sooner, and the
// loads in between would evict them.
constexpr u32 prefetch_lead = 6;
#endif

struct Arguments {
  TILESMITH_MEMBERS(Arguments)
};

struct Shared {
  u8 ring[stages][ATile::bytes + BTile::bytes];
  u8 epilogue_buffers[8][WarpEpilogue::bytes];
  Pipeline<stages, blocks> pipeline;
  Barrier turns[2];  // Each warpgroup waits on its own for the other to issue its last products.

  __device__ u32 a(u32 stage) const { return shared_address(ring[stage]); }
  __device__ u32 b(u32 stage) const { return a(stage) + ATile::bytes; }
};

// Every other task runs through k backwards, and so starts on the part of the band's
// operand that the L2 cache saw last.
__device__ void produce(Shared& shared, const Arguments& args, Task task) {
  const Tasks& tasks = args.tasks;
  Cursor at{stages};
  for (u32 number = 0; task.steps > 0; task = tasks[++number]) {
    const bool backwards = number % 2 == 1;
#pragma unroll 1
    for (u32 step = 0; step < task.steps; ++step, at.advance()) {
      const int depth = 64 * (task.first_step + (backwards ? task.steps - 1 - step : step));
      Barrier& arrived = shared.pipeline.acquire(at, ATile::bytes + BTile::bytes);
      ATile::load(shared.a(at.stage), args.a, task.row, depth, arrived, false);
      BTile::load(shared.b(at.stage), args.b, task.column, depth, arrived, args.evict_b_first);
    }
    // What a helper left early on has since been evicted.
    if (tasks.is_cut(number) && !tasks.helps()) {
      prefetch_to_l2(args.fixup_partials + tasks.cut_tile(number) * tile_m * tile_n,
                     4 * tile_m * tile_n);
    }
  }
  shared.pipeline.drain(at);
}

// A stage is released one step late, so that the next step's products are already queued. `before`
// is called ahead of each step, and `issued` as soon as the last is under way.
template <class Before, class Issued>
__device__ void multiply(Shared& shared, Cursor& at, u32 steps, int first_row,
                         float (&accumulators)[strips][tile_n / 2], Before before, Issued issued) {
  u32 previous = 0;
  for (u32 step = 0; step < steps; ++step, at.advance()) {
    before(step);
    shared.pipeline.wait(at);
    wgmma_fence();
#pragma unroll
    for (int depth = 0; depth < 4; ++depth) {
#pragma unroll
      for (int strip = 0; strip < strips; ++strip) {
        wgmma<Element, a_k_major, b_k_major>(
            accumulators[strip],
            ATile::descriptor(shared.a(at.stage), first_row + 64 * strip, depth),
            BTile::descriptor(shared.b(at.stage), 0, depth), step > 0 || depth > 0);
      }
    }
    wgmma_commit();
    wgmma_wait<1>();
    if (step > 0) shared.pipeline.release_unfenced(previous);
    previous = at.stage;
  }
  issued();
  wgmma_wait<0>();
  shared.pipeline.release_unfenced(previous);
#pragma unroll
  for (auto& strip : accumulators) fence_operands(strip);
}

// The step before which a warpgroup waits for the other, and whether it passes the turn on.
struct Turn {
  u32 waits_at;
  bool passes;
};

__device__ Turn turn_in(const Task& task, u32 number, int warpgroup) {
  const u32 never = task.steps;
  if (schedule == "pingpong") return {number > 0 ? 0 : never, true};
  // On a task that fits in the ring, the first warpgroup could pass two turns unseen.
  if (task.steps <= stages) return {never, false};
  return {warpgroup == 1 ? task.steps - stagger : never, warpgroup == 0};
}

extern "C" __global__ void __launch_bounds__(384, 1) gemm(const __grid_constant__ Arguments args) {
  Shared& shared = *dynamic_shared<Shared>();
  const Tasks& tasks = args.tasks;
  const int warp = warp_index();
  // The producer finds its first task while the consumers set up the barriers.
  const auto start = [] {
    if (blocks > 1) cluster_arrive();
    __syncthreads();
    if (blocks > 1) cluster_wait();
    wait_for_earlier_launches();
    allow_next_launch();
  };
  if (warp >= 8) {
    if (warp == 8 && elected()) {
      args.a.prefetch();
      args.b.prefetch();
    }
    const Task first = tasks[0];
    start();
    setmaxnreg_dec<24>();
    if (warp == 8 && elected()) produce(shared, args, first);
    if (warp == 9 && elected()) args.c.prefetch();
    return;
  }
  if (warp < 4 && elected()) shared.pipeline.init(warp, team_warps);
  if (warp >= 6 && elected()) shared.turns[warp % 2].init(4);
  start();
  setmaxnreg_inc<240>();
  Task task = tasks[0];
  const int warpgroup = warp / 4;
  const int first_row = team == 2 ? warpgroup * strips * 64 : 0;
  WarpEpilogue epilogue(shared.epilogue_buffers[warp]);
  Cursor at{stages};
  u32 turns_taken = 0;
  Task next;
  for (u32 number = 0; task.steps > 0; task = next, ++number) {
    if (schedule == "pingpong" && number % 2 != warpgroup) {
      at.skip(task.steps);
      next = tasks[number + 1];
      continue;
    }
    const Turn turn = turn_in(task, number, warpgroup);
    float accumulators[strips][tile_n / 2];
    multiply(
        shared, at, task.steps, first_row, accumulators,
        [&](u32 step) {
          if (step == turn.waits_at) shared.turns[warpgroup].wait(turns_taken++ % 2);
#ifdef TILESMITH_FUSED
          if (step != max(task.steps, prefetch_lead) - prefetch_lead) return;
#pragma unroll
          for (int strip = 0; strip < strips; ++strip) {
            const int row = task.row + first_row + 64 * strip + warp % 4 * 16;
            Strip(args.output, row, task.column).prefetch();
          }
#endif
        },
        [&] {
          if (turn.passes && threadIdx.x % 32 == 0) shared.turns[1 - warpgroup].arrive();
          next = tasks[number + 1];  // Its divisions hide behind the last products.
        });
    if (tasks.is_cut(number)) {
      const u32 place = tasks.cut_tile(number) * team_warps + warp % team_warps;
      if (!StreamKFixup<strips, tile_n / 2>(args.fixup_flags, args.fixup_partials, place)
               .combine(accumulators))
        continue;
    }
#pragma unroll
    for (int strip = 0; strip < strips; ++strip) {
      const int row = task.row + first_row + 64 * strip + warp % 4 * 16;
      if (args.store_by_tma) {
#ifdef TILESMITH_FUSED
        Strip fused(args.output, row, task.column);
        fused.start();
        epilogue.store_fused(accumulators[strip], fused, args.c, row, task.column,
                             args.evict_c_first);
#else
        epilogue.store_by_tma(accumulators[strip], args.output.alpha, args.c, row, task.column,
                              args.evict_c_first);
#endif
      } else {
        epilogue.store(accumulators[strip], args.output, task.slice, row, task.column);
      }
    }
  }
  epilogue.close();
}
