family: direct
template: direct.cu
include: [second_pass.yaml, nearness.yaml]
requires:
  - arch >= 90
  - dtype in ['f16', 'bf16'] and a_k_major and b_k_major
  - min(m, n) <= 128
parameters:
  tile_m: [16, 32, 64]
  tile_n: [8, 16, 32, 64]
  warps: [2, 4, 8, 16]
  load_amount: [1, 2, 4, 8]  # Loads of 16 bytes that a thread has in flight for each of its rows.
  cluster_k: [1, 2, 4, 8, 16]  # Blocks that split k and add up through shared memory.
  split_k: [1, 2, 4, 8, 16, 32, 64]  # Clusters that split k and add up in a second pass.
derived:
  steps: ceil_div(k, 32 * load_amount * warps)
  slices: 1 if split_k == 1 else max(1, min(split_k, ceil_div(steps, cluster_k)))
  second_pass: slices > 1
  tiles: ceil_div(m, tile_m) * ceil_div(n, tile_n)
  all_blocks: tiles * cluster_k * split_k
  registers: (tile_m + tile_n) // 2 * load_amount + tile_m * tile_n // 32
  finishers: min(warps, tile_m * tile_n // 128)
  copy_bytes: 4 * warps * tile_m * tile_n
  inbox_bytes: 4 * tile_m * tile_n // finishers * ceil_div(finishers, cluster_k) * (cluster_k - 1)
  tiles_each: ceil_div(tiles * cluster_k * slices, sm_count)
  depth: ceil_div(k, cluster_k * slices)
  rows_asked: tile_m + tile_n
  waits: ceil_div(steps, cluster_k * slices)
constraints:
  - 16 * warps >= tile_m
  - registers <= (96 if warps == 16 else 160)
  # The rest rule out what cannot win: tiles that are mostly empty, and grids far too small or too
  # large.
  - tile_m < 2 * max(m, 16) and tile_n < 2 * max(n, 8)
  - cluster_k * split_k <= steps
  - cluster_k * split_k == 1 or all_blocks <= 4 * sm_count
  - 3 * all_blocks >= min(sm_count, tiles * steps // 4)
  - split_k == 1 or tiles * 8 < sm_count
guards:
  - k % 8 == 0 and max(m, n, k) < 2 ** 30
  - aligned(A, 16) and lda % 8 == 0
  - aligned(B, 16) and ldb % 8 == 0
traits: misfit
cost_terms: tiles * cluster_k * slices
types: {Element: c_type, CElement: c_type, Sum: f32}
constants: [tile_m, tile_n, warps, load_amount]
steps:
  - launch: gemm
    grid: ["ceil_div(n, tile_n)", cluster_k * slices, "ceil_div(m, tile_m)"]
    block: 32 * warps
    cluster: [1, cluster_k]
    shared_bytes: 128 + copy_bytes + inbox_bytes
    overlap: true
    arguments: [A, B, {i32: k}, lda, ldb, {struct: tilesmith::Output}]
