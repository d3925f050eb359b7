// Decoding on mma.sync and cp.async (sm_80). A key is read once for all the rows of a tile. The
// warps of all blocks along the grid's x take steps of 16 keys in rotation, so they share any
// length evenly, and know their addresses before they know the length. Each has a ring of its own,
// and the main loop has no barrier.
//
// Results are merged among a block's warps, then among a cluster's blocks (sm_90), and then among
// the slices in a second pass. A merge by the last block to finish would save no launch, since one
// must clear its counter. A block waits only for its own cluster, which runs all at once.
#include "tile.cuh"
#include "tilesmith/barrier.cuh"
#include "warp_attention.cuh"

constexpr int threads = 32 * warps;

union alignas(128) WarpMemory {
  u8 ring[stages][stage_bytes];
  WarpResult result;
};

// A cluster's inbox follows it.
struct Shared {
  Barrier delivered;
  WarpMemory of_warp[warps];
};

// The quads that a block owns in its cluster of 2^shift: `first`, `first` + 2^shift and so on.
struct Share {
  int first, shift;

  __device__ int count(int quads) const { return (quads - first + (1 << shift) - 1) >> shift; }
};

__device__ void attend(const Tile& tile, CacheReader& reader, WarpMemory& memory, int first_key,
                       int key_step) {
  const int length = tile.call.length(tile.sequence);
  reader.look_up_pages();
  WarpAttention attention(tile.call, tile.split.rate, [&](int i) { return tile.row(i); });
  const u32 ring = shared_address(memory.ring);
#pragma unroll 1
  for (int stage = 0; stage < stages; ++stage) reader.load(ring + stage * stage_bytes, length);
  int stage = 0;
#pragma unroll 1
  for (int key = first_key; key < length; key += key_step) {
    cp_async_wait<stages - 1>();
    __syncwarp();
    attention.add(ring + stage * stage_bytes, length - key);
    __syncwarp();
    reader.load(ring + stage * stage_bytes, length);
    stage = stage == stages - 1 ? 0 : stage + 1;
  }
  attention.store(memory.result);  // Every copy has been waited for, so the ring is free.
}

__device__ Partial merge_warps(const Shared& shared, u32 quad, float rate) {
  Partial parts[warps];
#pragma unroll
  for (int warp = 0; warp < warps; ++warp) {
    const WarpResult& result = shared.of_warp[warp].result;
    const auto* sums = reinterpret_cast<const Vector<float, 4>*>(result.sums[quad / (d / 4)]);
    parts[warp] = {sums[quad % (d / 4)], result.weights[quad / (d / 4)]};
  }
  return merged(parts, rate);
}

#if __CUDA_ARCH__ >= 900
constexpr int sent_bytes = sizeof(Partial::sums) + sizeof(Partial::weights);

__device__ void open_inbox(Shared& shared, const Tile& tile, Share share) {
  if (threadIdx.x == 0) {
    shared.delivered.init(1);
    shared.delivered.arrive_expecting((share.count(tile.quads) << share.shift) * sent_bytes);
  }
  cluster_arrive();
}

__device__ void send(const Partial& part, u32 rank, const Partial* place, const Barrier& barrier) {
  asm volatile(
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32"
      " [%0], {%2, %3, %4, %5}, [%1];\n"
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.f32"
      " [%0 + 16], {%6, %7}, [%1];" ::"r"(map_shared_rank(shared_address(place), rank)),
      "r"(map_shared_rank(barrier.address(), rank)), "f"(part.sums.at[0]), "f"(part.sums.at[1]),
      "f"(part.sums.at[2]), "f"(part.sums.at[3]), "f"(part.weights.origin), "f"(part.weights.total)
      : "memory");
}

// The blocks own the quads in rotation. An inbox has each quad's copies side by side, in order of
// rank, so that neighbouring lanes merge them.
__device__ void merge_cluster(Shared& shared, const Tile& tile, Share share, int slice) {
  const Partial* inbox = reinterpret_cast<const Partial*>(&shared + 1);
  const int blocks = 1 << share.shift;
  cluster_wait();
#pragma unroll 1
  for (int quad = threadIdx.x; quad < tile.quads; quad += threads) {
    const int owner = quad & (blocks - 1);
    send(merge_warps(shared, quad, tile.split.rate), owner, inbox + quad - owner + share.first,
         shared.delivered);
  }
  const int end = share.count(tile.quads) * blocks;
  shared.delivered.wait(0);
  __syncwarp();
#pragma unroll 1
  for (int at = threadIdx.x; (at & ~31) < end; at += threads) {
    const Partial all = merged_across(blocks, at < end ? inbox[at] : Partial{}, tile.split.rate);
    if (at < end && (at & (blocks - 1)) == 0) tile.store_slice(slice, at + share.first, all);
  }
}
#else
__device__ void open_inbox(Shared&, const Tile&, Share) {}
__device__ void merge_cluster(Shared&, const Tile&, Share, int) {}
#endif

extern "C" __global__ void __launch_bounds__(threads, 1)
    decode(const __grid_constant__ Call call, const __grid_constant__ Split split, int page_shift,
           int prefetch) {
  Shared& shared = *dynamic_shared<Shared>();
  const Tile tile{call, split};
  const int warp = warp_index();
  const int first_key = (blockIdx.x * warps + warp) * tile_n, key_step = gridDim.x * warps * tile_n;
  CacheReader reader(call, tile.sequence, tile.kv_head, page_shift, first_key, key_step);
  if (threadIdx.x == 0) prefetch_to_l2(call.lengths + tile.sequence);
  reader.prefetch(prefetch);
  const int slice = blockIdx.x >> split.cluster_shift;
  const Share share{int(blockIdx.x) - (slice << split.cluster_shift), split.cluster_shift};
  if (share.shift > 0) open_inbox(shared, tile, share);
  wait_for_earlier_launches();
  allow_next_launch();

  attend(tile, reader, shared.of_warp[warp], first_key, key_step);
  __syncthreads();
  if (share.shift > 0) {
    merge_cluster(shared, tile, share, slice);
  } else {
#pragma unroll 1
    for (int quad = threadIdx.x; quad < tile.quads; quad += threads) {
      tile.store_slice(slice, quad, merge_warps(shared, quad, split.rate));
    }
  }
}
