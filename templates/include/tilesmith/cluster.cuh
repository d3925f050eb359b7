// Thread block clusters (sm_90). A launch without a cluster has clusters of one block.
#pragma once

namespace tilesmith {

#define TILESMITH_REGISTER(function, name)        \
  __device__ inline u32 function() {              \
    u32 value;                                    \
    asm("mov.u32 %0, %%" name ";" : "=r"(value)); \
    return value;                                 \
  }
TILESMITH_REGISTER(cluster_rank, "cluster_ctarank")
TILESMITH_REGISTER(cluster_size, "cluster_nctarank")
TILESMITH_REGISTER(cluster_dim_x, "cluster_nctaid.x")
TILESMITH_REGISTER(cluster_dim_y, "cluster_nctaid.y")
TILESMITH_REGISTER(cluster_dim_z, "cluster_nctaid.z")
TILESMITH_REGISTER(x_in_cluster, "cluster_ctaid.x")
TILESMITH_REGISTER(y_in_cluster, "cluster_ctaid.y")
TILESMITH_REGISTER(z_in_cluster, "cluster_ctaid.z")
TILESMITH_REGISTER(cluster_index_y, "clusterid.y")
#undef TILESMITH_REGISTER

// The blocks that share a tile. Each loads one part of it, and sends that to all.
struct Multicast {
  u32 part = 0;  // This block's.
  u32 mask = 0;  // A bit for each block's rank, or none if this block is alone.

  template <int blocks>
  __device__ static Multicast to_all() {
    return blocks > 1 ? Multicast{cluster_rank(), (1 << blocks) - 1} : Multicast{};
  }

  __device__ static Multicast along_x() {
    const u32 row = (1 << cluster_dim_x()) - 1;
    return {x_in_cluster(), row > 1 ? row << (cluster_rank() - x_in_cluster()) : 0};
  }

  // For a cluster that is one or two blocks deep.
  __device__ static Multicast along_z() {
    const u32 layer = cluster_dim_x() * cluster_dim_y();
    const u32 column = (1 | 1 << layer) << (cluster_rank() - z_in_cluster() * layer);
    return {z_in_cluster(), cluster_dim_z() > 1 ? column : 0};
  }
};

// The same place in the shared memory of another block of the cluster.
__device__ inline u32 map_shared_rank(u32 address, u32 rank) {
  u32 mapped;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(address), "r"(rank));
  return mapped;
}

// A block may touch another's shared memory only once that one has started and has initialised its
// barriers. Every thread announces that; a thread waits just before it needs to.
__device__ inline void cluster_arrive() {
  asm volatile("fence.mbarrier_init.release.cluster;\nbarrier.cluster.arrive.relaxed;" ::
                   : "memory");
}

__device__ inline void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

}  // namespace tilesmith
