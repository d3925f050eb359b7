// Attention in f16 and bf16 on Hopper. Each multiprocessor keeps one block, which takes task after
// task. One thread feeds rings of Q, K and V by TMA, and runs ahead into the next task while the
// warpgroups of consumer.cuh work. The two blocks of a cluster take neighbouring tiles of queries,
// and load half of the keys and values each.
#include "consumer.cuh"

// Rows past the end of a batch arrive as zeros.
template <int rows, int shares, class Ring, class Slots>
__device__ void load(Ring& ring, Cursor& at, Slots& slots, const TensorMap& map, int batch,
                     int first_row) {
  using Shape = Tile<rows>;
  Barrier& arrived = ring.acquire(at, Shape::bytes);
  const int row = blockIdx.x % shares * (rows / shares);
#pragma unroll
  for (int column = 0; column < d; column += Shape::row_bytes / 2) {
    map.load<shares>(shared_address(slots[at.stage]) + Shape::offset(row, column), column,
                     first_row + row, batch, arrived);
  }
  at.advance();
}

__device__ void produce(Shared& shared, const Tasks& tasks, const TensorMap& q, const TensorMap& k,
                        const TensorMap& v) {
  Cursors at;
  Task task = tasks[0];
  for (u32 round = 0; task.exists(); task = tasks[++round]) {
#pragma unroll 1
    for (int key = task.first_key; key < task.end_key; key += tile_n) {
      load<tile_n, blocks>(shared.key_ring, at.key, shared.keys, k, task.batch, key);
      if (key == task.first_key) {  // After the keys, whose ring has room sooner.
        load<tile_m, 1>(shared.query_ring, at.query, shared.queries, q, task.batch,
                        task.first_query);
      }
      load<tile_n, blocks>(shared.value_ring, at.value, shared.values, v, task.batch, key);
    }
  }
  shared.key_ring.drain(at.key);
  shared.value_ring.drain(at.value);
}

extern "C" __global__ void __launch_bounds__(128 * (warpgroups + 1), 1)
    attention(const __grid_constant__ TensorMap q, const __grid_constant__ TensorMap k,
              const __grid_constant__ TensorMap v, Element* O, float* partial_sums,
              Weights* partial_weights, u32 batches, u32 n, u32 slices, u32 group, float scale) {
  Shared& shared = *dynamic_shared<Shared>();
  const Tasks tasks{batches, n, slices, group};
  const int warp = warp_index();
  if (warp == consumer_warps && elected()) {
    q.prefetch();
    k.prefetch();
    v.prefetch();
  }
  shared.init(1);
  wait_for_earlier_launches();
  allow_next_launch();

  if (warp >= consumer_warps) {
    if constexpr (warpgroups > 1) setmaxnreg_dec<warpgroups == 2 ? 24 : 32>();
    if (warp == consumer_warps && elected()) produce(shared, tasks, q, k, v);
    return;
  }
  if constexpr (warpgroups > 1) setmaxnreg_inc<consumer_registers>();
  const Output output{O, partial_sums, partial_weights, i64(batches) * n, int(slices)};
  const ConsumerTurns turns(warp / 4);
  Cursors at;
  using Whole = Pieces<Element, 1>;
  Consumer<Whole, Whole, memory_scheme == "register">{shared, at, turns, tasks, output, scale}
      .run();
}
