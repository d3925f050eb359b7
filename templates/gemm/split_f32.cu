// GEMM in f32 on Hopper's f16 tensor cores. split_operand.cuh has made two pieces of each operand,
// and three of the four products matter. Tensor cores truncate their sums, so the main product
// starts afresh at each step and is added up outside them; the two small ones can stay inside.
// One thread feeds a ring of stages by TMA, and two warpgroups take 64 rows of the tile each.
#include "output.cuh"
#include "split_operand.cuh"
#include "tasks.cuh"
#include "tilesmith/pipeline.cuh"
#include "tilesmith/wgmma.cuh"

using namespace tilesmith;

using ATile = SwizzledTile<128, a_k_major, 128, cluster_n>;
using BTile = SwizzledTile<tile_n, b_k_major, b_row_bytes, cluster_m>;
using Tasks = BlockTasks<128, tile_n, 64, cluster_m, cluster_n>;

constexpr int count = tile_n / 2;  // Of a thread's elements.

struct Stage {
  u8 a[2][ATile::bytes];  // The high piece, then the low.
  u8 b[2][BTile::bytes];
};

struct Shared {
  Stage ring[stages];
  Pipeline<stages, Tasks::blocks> pipeline;
};

struct Arguments {
  TILESMITH_MEMBERS(Arguments)

  __device__ float exact_dot(int row, int column) const {
    double total = 0;
#pragma unroll 4
    for (i64 i = 0; i < k; ++i) {
      total += double(A[a_k_major ? row * lda + i : i * lda + row]) *
               B[b_k_major ? column * ldb + i : i * ldb + column];
    }
    return float(total);
  }
};

__device__ void add_product(float (&accumulators)[count], const u8* a, const u8* b, int first_row,
                            bool add) {
#pragma unroll
  for (int depth = 0; depth < 4; ++depth) {
    wgmma<f16, a_k_major, b_k_major>(
        accumulators, ATile::descriptor(shared_address(a), first_row, depth),
        BTile::descriptor(shared_address(b), 0, depth), add || depth > 0);
  }
}

// An infinity or a NaN shows in the main product as it would in f32, and spoils the small ones.
__device__ void multiply(Shared& shared, Cursor& at, u32 steps, int first_row,
                         float (&totals)[count]) {
  float main[count], small[count];
  for (u32 step = 0; step < steps; ++step, at.advance()) {
    const Stage& stage = shared.ring[at.stage];
    shared.pipeline.wait(at);
    wgmma_fence();
    add_product(main, stage.a[0], stage.b[0], first_row, false);
    wgmma_commit();
    add_product(small, stage.a[0], stage.b[1], first_row, step > 0);
    add_product(small, stage.a[1], stage.b[0], first_row, true);
    wgmma_commit();
    wgmma_wait<1>();
    fence_operands(main);
#pragma unroll
    for (int i = 0; i < count; ++i) totals[i] += main[i];
    wgmma_wait<0>();
    shared.pipeline.release_unfenced(at.stage);
  }
  fence_operands(small);
#pragma unroll
  for (int i = 0; i < count; ++i) {
    if (isfinite(totals[i])) totals[i] += small[i] / low_scale;
  }
}

// Values that lost bits move a total by less than k 2^-20. Where that could be more than one
// rounding of it, the element is computed again from the operands themselves.
__device__ void store(const float (&totals)[count], const Arguments& args, int first_row,
                      int first_column) {
  const Output& output = args.output;
  const auto row_of = [&](int pair) { return first_row + threadIdx.x % 32 / 4 + pair % 2 * 8; };
  const auto column_of = [&](int pair) {
    return first_column + pair / 2 * 8 + threadIdx.x % 4 * 2;
  };
  u32 doubtful = 0;
#pragma unroll
  for (int pair = 0; pair < count / 2; ++pair) {
    const Range of_row = bit_cast<Range>(args.a_ranges[row_of(pair)]);
    Accumulators<2> values;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const Range of_column = bit_cast<Range>(args.b_ranges[column_of(pair) + i]);
      const float total = totals[2 * pair + i];
      const bool is_large = fabsf(total) >= 16.0f * args.k;
      if (!is_large && (of_row.loses_bits() || of_column.loses_bits())) doubtful |= 1u << pair;
      values.at[i] = ldexpf(total, of_row.exponent() + of_column.exponent());
    }
    if ((doubtful >> pair & 1) == 0) output.store(0, row_of(pair), column_of(pair), values);
  }
  for (; doubtful != 0; doubtful &= doubtful - 1) {
    const int pair = __ffs(doubtful) - 1, row = row_of(pair);
#pragma unroll 1
    for (int column = column_of(pair); column < column_of(pair) + 2; ++column) {
      if (row < output.m && column < output.n)
        output.finish<1>(row, column, {args.exact_dot(row, column)});
    }
  }
}

extern "C" __global__ void __launch_bounds__(384, 1) gemm(const __grid_constant__ Arguments args) {
  Shared& shared = *dynamic_shared<Shared>();
  const Tasks tasks{int(args.output.m), int(args.output.n), args.k, 1, args.group};
  Task task = tasks[0];
  Cursor at{stages};
  const int warp = warp_index();
  if (warp < 4 && elected()) shared.pipeline.init(warp, 8);
  cluster_arrive();
  __syncthreads();
  cluster_wait();
  wait_for_earlier_launches();
  allow_next_launch();

  if (warp >= 8) {
    setmaxnreg_dec<24>();
    if (warp > 8 || !elected()) return;
    for (u32 number = 0; task.steps > 0; task = tasks[++number]) {
#pragma unroll 1
      for (int depth = 0; depth < args.k; depth += 64, at.advance()) {
        Stage& stage = shared.ring[at.stage];
        Barrier& arrived = shared.pipeline.acquire(at, sizeof stage);
        ATile::load(shared_address(stage.a[0]), args.a_high, task.row, depth, arrived, false);
        BTile::load(shared_address(stage.b[0]), args.b_high, task.column, depth, arrived, false);
        ATile::load(shared_address(stage.a[1]), args.a_low, task.row, depth, arrived, false);
        BTile::load(shared_address(stage.b[1]), args.b_low, task.column, depth, arrived, false);
      }
    }
    return shared.pipeline.drain(at);
  }
  setmaxnreg_inc<240>();
  for (u32 number = 0; task.steps > 0; task = tasks[++number]) {
    float totals[count] = {};
    multiply(shared, at, task.steps, warp / 4 * 64, totals);
    store(totals, args, task.row + 16 * warp, task.column);
  }
}
