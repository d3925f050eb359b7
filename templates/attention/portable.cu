// Attention in plain CUDA C++, for any GPU and for the host. A block takes tile_m queries through
// one slice of the keys, tile_n at a time, with an online softmax. `lanes` threads share each
// thread_m queries: first they divide the tile's keys among them, and then the columns of V.
//
//   global   every thread reads what it needs of K and V from global memory
//   shared   the block stages the keys, and then the values in their place
#include "slices.cuh"

using Four = Vector<float, 4>;

constexpr int pitch = d + 4;  // Spreads the rows over the banks.
constexpr int thread_n = tile_n / lanes;
constexpr int thread_d = d / lanes;

struct Shared {
  Four queries[tile_m][pitch / 4];
  Four weights[tile_m][tile_n / 4 + 1];
  float exchange[tile_m][lanes];   // Each lane's highest score, and at the end its total.
  Four staged[tile_n][pitch / 4];  // Last, since the global scheme leaves it out.
};

// Part of a batch's Q, K or V. Rows past the end are zeros.
struct Rows {
  const Element* first;
  i64 count;

  __device__ Four four(int row, int index) const {
    Four four{};
    if (row >= count) return four;
    using Load = Vector<Element, load_amount>;
#pragma unroll
    for (int i = 0; i < 4; i += load_amount) {
      const Load load = *reinterpret_cast<const Load*>(first + row * d + 4 * index + i);
#pragma unroll
      for (int j = 0; j < load_amount; ++j) four.at[i + j] = load.at[j];
    }
    return four;
  }

  __device__ void copy(Four (*target)[pitch / 4], int rows) const {
    for (int i = threadIdx.x; i < rows * d / 4; i += threads) {
      target[i / (d / 4)][i % (d / 4)] = four(i / (d / 4), i % (d / 4));
    }
  }
};

struct Thread {
  Shared& shared;
  const float scale;
  const int lane = threadIdx.x % lanes;
  const int row = threadIdx.x / lanes * thread_m;
  Weights weights[thread_m];  // The totals are of this thread's keys.
  float accumulators[thread_m][thread_d] = {};

  __device__ void stage(const Rows& rows) const {
    if (memory_scheme == "shared") rows.copy(shared.staged, tile_n);
    __syncthreads();
  }

  __device__ Four read(const Rows& rows, int key, int index) const {
    return memory_scheme == "shared" ? shared.staged[key][index] : rows.four(key, index);
  }

  // `diagonal` is the last key that the block's first query would see if it were causal.
  __device__ void score(float (&scores)[thread_m][thread_n], const Rows& keys, i64 diagonal) const {
#pragma unroll 2
    for (int index = 0; index < d / 4; ++index) {
#pragma unroll
      for (int j = 0; j < thread_n; ++j) {
        const Four key = read(keys, j * lanes + lane, index);
#pragma unroll
        for (int i = 0; i < thread_m; ++i) {
          const Four query = shared.queries[row + i][index];
          scores[i][j] += query.at[0] * key.at[0] + query.at[1] * key.at[1] +
                          query.at[2] * key.at[2] + query.at[3] * key.at[3];
        }
      }
    }
#pragma unroll
    for (int i = 0; i < thread_m; ++i) {
      const i64 end = causal ? min(keys.count, diagonal + row + i + 1) : keys.count;
      float highest = lowest_score;
#pragma unroll
      for (int j = 0; j < thread_n; ++j) {
        if (j * lanes + lane >= end) scores[i][j] = hidden_score();
        highest = fmaxf(highest, scores[i][j]);
      }
      shared.exchange[row + i][lane] = highest;
    }
  }

  __device__ void weigh(const float (&scores)[thread_m][thread_n]) {
#pragma unroll
    for (int i = 0; i < thread_m; ++i) {
      float origin = weights[i].origin;
      for (const float highest : shared.exchange[row + i]) origin = fmaxf(origin, highest);
      float added = 0;
#pragma unroll
      for (int j = 0; j < thread_n; ++j) {
        const int key = j * lanes + lane;
        added += shared.weights[row + i][key / 4].at[key % 4] =
            expf(scale * (scores[i][j] - origin));
      }
      const float fading = expf(scale * (weights[i].origin - origin));
      weights[i] = {origin, fading * weights[i].total + added};
#pragma unroll
      for (int j = 0; j < thread_d; ++j) accumulators[i][j] *= fading;
    }
  }

  // The tile is summed by itself, or a long tail of small weights would be rounded away.
  __device__ void add(const Rows& values) {
#pragma unroll
    for (int j = 0; j < thread_d / 4; ++j) {
      Four added[thread_m] = {};
#pragma unroll 2
      for (int key = 0; key < tile_n; key += 4) {
#pragma unroll
        for (int k = 0; k < 4; ++k) {
          const Four value = read(values, key + k, j * lanes + lane);
#pragma unroll
          for (int i = 0; i < 4 * thread_m; ++i) {
            added[i / 4].at[i % 4] += shared.weights[row + i / 4][key / 4].at[k] * value.at[i % 4];
          }
        }
      }
#pragma unroll
      for (int i = 0; i < 4 * thread_m; ++i)
        accumulators[i / 4][4 * j + i % 4] += added[i / 4].at[i % 4];
    }
  }

  // `first_row` counts through all batches, and `rows` of the block's exist.
  __device__ void store(const Output& output, int slice, i64 first_row, i64 rows) const {
#pragma unroll
    for (int i = 0; i < thread_m; ++i) shared.exchange[row + i][lane] = weights[i].total;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < thread_m; ++i) {
      if (row + i >= rows) continue;
      float total = 0;
      for (const float part : shared.exchange[row + i]) total += part;
      const i64 at = slice * output.rows + first_row + row + i;
      if (output.slices > 1 && lane == 0) output.partial_weights[at] = {weights[i].origin, total};
#pragma unroll
      for (int j = 0; j < thread_d; ++j) {
        const i64 element = at * d + (j / 4 * lanes + lane) * 4 + j % 4;
        if (output.slices > 1) {
          output.partial_sums[element] = accumulators[i][j];
        } else {
          output.O[element] = Element(accumulators[i][j] / total);
        }
      }
    }
  }
};

extern "C" __global__ void __launch_bounds__(threads)
    attention(const Element* Q, const Element* K, const Element* V, Element* O, float* partial_sums,
              Weights* partial_weights, i64 batches, i64 n, i64 stride, float scale) {
  wait_for_earlier_launches();
  allow_next_launch();
  const i64 tiles = ceil_div(n, tile_m);
  const i64 batch = blockIdx.x / tiles;
  const i64 query = (tiles - 1 - blockIdx.x % tiles) * tile_m;  // The longest causal tile first.
  const i64 steps = ceil_div(causal ? min(n, query + tile_m) : n, tile_n);
  const int slice = blockIdx.y, slices = gridDim.y;
  const auto from = [&](const Element* operand, i64 row) {
    return Rows{operand + batch * stride + row * d, n - row};
  };

  Thread thread{*dynamic_shared<Shared>(), scale};
#pragma unroll
  for (int i = 0; i < thread_m; ++i) thread.weights[i] = {lowest_score, 0};
  from(Q, query).copy(thread.shared.queries, tile_m);
  for (i64 step = steps * slice / slices; step < steps * (slice + 1) / slices; ++step) {
    const i64 key = step * tile_n;
    float scores[thread_m][thread_n] = {};
    thread.stage(from(K, key));
    thread.score(scores, from(K, key), query - key);
    __syncthreads();
    thread.weigh(scores);
    thread.stage(from(V, key));
    thread.add(from(V, key));
    __syncthreads();
  }
  thread.store({O, partial_sums, partial_weights, batches * n, slices}, slice, batch * n + query,
               n - query);
}
