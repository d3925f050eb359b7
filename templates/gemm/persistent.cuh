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
//
// The template that includes this first defines `Products` and `WholeTasks`, in the manner of
// persistent_stage.cuh.
#pragma once

#include "epilogue.cuh"
#include "pack.cuh"
#include "stream_k.cuh"
#include "stream_k_fixup.cuh"
#include "tilesmith/pipeline.cuh"

using WarpEpilogue = Epilogue<chunk, epilogue_stages>;
using Tasks = HelpedTasks<WholeTasks, blocks>;

constexpr bool warp_produces = Products::copies || WholeTasks::on_device;
constexpr int producer_registers = warp_produces ? 40 : 24;
constexpr int consumer_registers = 252 - producer_registers / 2;

// A consumer keeps about 48 registers for other things than sums.
constexpr int unused_registers = consumer_registers - 48 - strips * tile_n / 2;
constexpr int spare_registers = unused_registers < 12 ? 12 : unused_registers;
using Strip = OutputStrip<Output, tile_n / 2, false, true, spare_registers>;

// Steps before a tile's end at which its bias and residual are asked for. Much sooner, and the
// loads in between would evict them.
constexpr u32 prefetch_lead = 6;

struct Arguments {
  TILESMITH_MEMBERS(Arguments)
};

struct Shared {
  Products::Stage ring[stages];
  u8 epilogue_buffers[8][WarpEpilogue::bytes];
  Pipeline<stages, blocks> pipeline;
  Barrier turns[2];  // Each warpgroup waits on its own for the other to issue its last products.
};

__device__ void load(Tiles& tiles, const Task& task, int depth, Barrier& arrived,
                     const Arguments& args) {
  const WholeTasks& whole = args.tasks.whole;
  const u32 a = shared_address(tiles.a);
  arrived.arrive_expecting(sizeof(Tiles));
  ATile::load(a, whole.a(args.a, task), task.row, depth, arrived, false);
  BTile::load(a + ATile::bytes, whole.b(args.b, task), task.column, depth, arrived,
              args.evict_b_first);
}

// With `alternate`, every other task runs through k backwards, and so starts on the part of the
// band's operand that the L2 cache saw last.
__device__ void produce(Shared& shared, const Arguments& args, Task task) {
  const Tasks& tasks = args.tasks;
  Cursor at{stages};
  for (u32 number = 0; task.steps > 0; task = tasks[++number]) {
    const bool backwards = args.alternate && number % 2 == 1;
#pragma unroll 1
    for (u32 step = 0; step < task.steps; ++step, at.advance()) {
      const int depth = tile_k * (task.first_step + (backwards ? task.steps - 1 - step : step));
      Barrier& arrived = shared.pipeline.acquire(at);
      if (!warp_produces || elected()) load(shared.ring[at.stage], task, depth, arrived, args);
      if (!Products::copies) continue;
      Products::copy(shared.ring[at.stage], args.output, task, depth, step + 1 == task.steps);
      arrived.arrive_after_copies();
    }
    // What a helper left early on has since been evicted.
    if (tasks.is_cut(number) && !tasks.helps() && (!warp_produces || elected())) {
      prefetch_to_l2(args.fixup_partials + tasks.cut_tile(number) * tile_m * tile_n,
                     4 * tile_m * tile_n);
    }
  }
  if (Products::copies) {
    cp_async_commit();
    cp_async_wait<0>();
  }
  shared.pipeline.drain(at);
}

// For the first `used` strips. `before` is called ahead of each step, and `issued` as soon as the
// last is under way.
template <int used, class Before, class Issued>
__device__ void multiply(Shared& shared, Cursor& at, u32 steps, int first_row,
                         float (&accumulators)[strips][tile_n / 2], Before before, Issued issued) {
  Products products;
  u32 previous = 0;
  products.start(accumulators);
  for (u32 step = 0; step < steps; ++step, at.advance()) {
    before(step);
    shared.pipeline.wait(at);
    products.multiply<used>(shared.ring[at.stage], first_row, step == 0, accumulators, [&] {
      if (step > 0) shared.pipeline.release_unfenced(previous);
    });
    previous = at.stage;
  }
  issued();
  products.finish<used>(shared.ring[previous], first_row, accumulators);
  shared.pipeline.release_unfenced(previous);
}

// A warp's 16 rows of a tile.
__device__ void store(const float (&accumulators)[tile_n / 2], WarpEpilogue& epilogue,
                      const Task& task, int row, const Arguments& args) {
  const WholeTasks& whole = args.tasks.whole;
  const Output& output = whole.output(args.output, task);
  if (args.store_by_tma && whole.has_row(task, row + 15)) {
    Strip strip(output, row, task.column);
    strip.start();
    epilogue.store_fused(accumulators, strip, whole.c(args.c, task), row, task.column,
                         args.evict_c_first);
  } else if (whole.has_row(task, row)) {
    if (WholeTasks::on_device) epilogue.close();  // The last strip may have gone by TMA.
    epilogue.store(accumulators, output, task.slice, row, task.column);
  }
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
  if (!staggers || task.steps <= stages) return {never, false};
  constexpr int lead = stages - 1;  // The most that the ring can hold back.
  return {warpgroup == 1 ? task.steps - lead : never, warpgroup == 0};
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
    const Task first = WholeTasks::on_device ? Task{} : tasks[0];
    start();
    setmaxnreg_dec<producer_registers>();
    if (warp == 8 && (warp_produces || elected())) {
      produce(shared, args, WholeTasks::on_device ? tasks[0] : first);
    }
    if (warp == 9 && elected()) args.c.prefetch();
    return;
  }
  if (warp < 4 && elected()) shared.pipeline.init(warp, team_warps, 1 + 32 * Products::copies);
  if (warp >= 6 && elected()) shared.turns[warp % 2].init(4);
  start();
  setmaxnreg_inc<consumer_registers>();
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
    const int row = task.row + first_row + warp % 4 * 16;
    const auto before = [&](u32 step) {
      if (step == turn.waits_at) shared.turns[warpgroup].wait(turns_taken++ % 2);
      if (step != max(task.steps, prefetch_lead) - prefetch_lead) return;
#pragma unroll
      for (int strip = 0; strip < strips; ++strip) {
        Strip(args.output, row + 64 * strip, task.column).prefetch();
      }
    };
    const auto issued = [&] {
      if (turn.passes && threadIdx.x % 32 == 0) shared.turns[1 - warpgroup].arrive();
      next = tasks[number + 1];  // Its divisions hide behind the last products.
    };
    float accumulators[strips][tile_n / 2];
    if (tasks.whole.has_row(task, task.row + first_row + 64 * (strips - 1))) {
      multiply<strips>(shared, at, task.steps, first_row, accumulators, before, issued);
    } else if (tasks.whole.has_row(task, task.row + first_row)) {
      multiply<1>(shared, at, task.steps, first_row, accumulators, before, issued);
    } else {
      multiply<0>(shared, at, task.steps, first_row, accumulators, before, issued);
      continue;
    }
    if (tasks.is_cut(number)) {
      const u32 place = tasks.cut_tile(number) * team_warps + warp % team_warps;
      const StreamKFixup<strips, tile_n / 2> fixup(args.fixup_flags, args.fixup_partials, place);
      if (!fixup.combine(accumulators)) continue;
    }
#pragma unroll
    for (int strip = 0; strip < strips; ++strip) {
      store(accumulators[strip], epilogue, task, row + 64 * strip, args);
    }
  }
  epilogue.close();
}
