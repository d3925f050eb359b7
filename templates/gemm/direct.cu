// GEMM for small skinny shapes, where the time goes to latency. Nothing is staged: a lane loads 16
// bytes of a row straight into the registers that mma.sync reads. Those are not the values of k
// that the instruction assigns to that lane, but A and B are shuffled alike, and a sum does not
// care. Every warp covers the whole tile, over its own share of k.
#include "output.cuh"
#include "tilesmith/cluster_sum.cuh"
#include "tilesmith/mma.cuh"

using namespace tilesmith;

using TileSum = ClusterSum<tile_m, tile_n, warps, 32 * warps>;

constexpr int warp_depth = 32 * load_amount;

struct Shared {
  Barrier delivered;
  alignas(16) float copies[warps][tile_m][TileSum::pitch];
  Accumulators<4> inbox[1];  // And on, if there is a cluster.
};

// This lane's part of an operand: one row in each eight.
template <int tile>
struct Rows {
  const Element* starts[tile / 8];
  bool present[tile / 8];
  Vector<u32, 4> loaded[load_amount][tile / 8];

  __device__ Rows(const Element* matrix, i64 pitch, int first, int count) {
#pragma unroll
    for (int i = 0; i < tile / 8; ++i) {
      const int row = first + 8 * i + threadIdx.x % 32 / 4;
      starts[i] = matrix + row * pitch;
      present[i] = row < count;
    }
  }

  __device__ void load(int depth, int k) {
#pragma unroll
    for (int i = 0; i < tile / 8; ++i) {
#pragma unroll
      for (int part = 0; part < load_amount; ++part) {
        u32(&to)[4] = (loaded[part][i] = {}).at;
        asm volatile(
            "{\n.reg .pred inside;\nsetp.ne.b32 inside, %5, 0;\n"
            "@inside ld.global.L1::no_allocate.L2::128B.v4.b32 {%0, %1, %2, %3}, [%4];\n}"
            : "+r"(to[0]), "+r"(to[1]), "+r"(to[2]), "+r"(to[3])
            : "l"(starts[i] + depth + 32 * part), "r"(int(present[i] && depth + 32 * part < k)));
      }
    }
  }
};

extern "C" __global__ void __launch_bounds__(32 * warps, 1)
    gemm(const Element* A, const Element* B, Element* C, float* partials, int m, int n, int k,
         i64 lda, i64 ldb, i64 ldc, float alpha, float beta) {
  Shared& shared = *dynamic_shared<Shared>();
  const TileSum total{shared.copies[0][0], shared.inbox, shared.delivered};
  const u32 tile = blockIdx.x / cluster_size();
  const u32 tiles_n = ceil_div(n, tile_n);
  const int first_row = tile / tiles_n * tile_m;
  const int first_column = tile % tiles_n * tile_n;
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  const int first_k = ((blockIdx.y * cluster_size() + cluster_rank()) * warps + warp) * warp_depth;
  const int k_stride = gridDim.y * cluster_size() * warps * warp_depth;
  Rows<tile_m> a(A, lda, first_row, m);
  Rows<tile_n> b(B, ldb, first_column, n);
  float accumulators[tile_m / 16][tile_n / 8][4] = {};
  total.prepare();
  wait_for_earlier_launches();
  allow_next_launch();

#pragma unroll 1
  for (int depth = first_k; depth < k; depth += k_stride) {
    a.load(depth + lane % 4 * 8, k);
    b.load(depth + lane % 4 * 8, k);
#pragma unroll
    for (int step = 0; step < 2 * load_amount; ++step) {
      const int word = step % 2 * 2;
#pragma unroll
      for (int i = 0; i < tile_m / 16; ++i) {
        const u32* low = a.loaded[step / 2][2 * i].at + word;
        const u32* high = a.loaded[step / 2][2 * i + 1].at + word;
#pragma unroll
        for (int j = 0; j < tile_n / 8; ++j) {
          const u32* column = b.loaded[step / 2][j].at + word;
          mma<Element>(accumulators[i][j], {low[0], high[0], low[1], high[1]}, column[0],
                       column[1]);
        }
      }
    }
  }

#pragma unroll
  for (int row = 0; row < tile_m; row += 8) {
#pragma unroll
    for (int j = 0; j < tile_n / 8; ++j) {
      const float* pair = accumulators[row / 16][j] + row % 16 / 4;
      reinterpret_cast<Accumulators<2>&>(total.at(warp, row + lane / 4, 8 * j + lane % 4 * 2)) = {
          pair[0], pair[1]};
    }
  }
  const Output output{C, partials, m, n, ldc, alpha, beta, int(gridDim.y)};
  total.finish([&](int row, int column, const Accumulators<4>& four) {
    output.store(blockIdx.y, first_row + row, first_column + column, four);
  });
}
