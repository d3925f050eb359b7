family: tensor_core
template: tensor_core.cu
include: [second_pass.yaml, nearness.yaml]
requires:
  - backend == 'cuda' and arch >= 80
  - c_type != f32
parameters:
  memory_scheme: [shared, multi_stage]
  stages: [1, 3, 4, 6]
  load_amount: [1, 2, 4, 8]  # Elements in one load.
  tile_m: [16, 32, 64, 128, 256]
  tile_n: [16, 32, 64, 128, 256]
  tile_k: [16, 32, 64, 128, 256]
  warps_m: [1, 2, 4]
  warps_n: [1, 2, 4]
  warps_k: [1, 2, 4, 8]  # Warps that split each tile's depth among them.
  split_k: [1, 2, 4, 8, 16, 32, 64, 128]
  reduction: [second_pass, last_block]
derived:
  element_bytes: size_of(c_type)
  widens: a_type != b_type  # On the way to shared memory.
  threads: 32 * warps_m * warps_n * warps_k
  warp_m: tile_m // warps_m
  warp_n: tile_n // warps_n
  step_k: 32 // element_bytes  # The depth of one product.
  # Padding puts the rows that a warp reads together in different banks.
  padding_bytes: 32 if c_type == f64 else 16
  padding: padding_bytes // element_bytes
  a_staged: tile_m * (tile_k + padding) if a_k_major else tile_k * (tile_m + padding)
  b_staged: tile_n * (tile_k + padding) if b_k_major else tile_k * (tile_n + padding)
  pipeline_bytes: stages * (a_staged + b_staged) * element_bytes
  exchange_bytes: (warps_k - 1) * tile_m * tile_n * size_of(sum_type)
  loads: (tile_m + tile_n) * tile_k // (load_amount * threads)  # By each thread, for each tile.
  wider_load_fits: >-
    load_amount * element_bytes < 16 and lda % (2 * load_amount) == 0 and ldb % (2 * load_amount) == 0
  # These two differ where a call has several products: see block_tile.cuh.
  product_rows: m
  row_tiles: ceil_div(m, tile_m)
  tiles: row_tiles * ceil_div(n, tile_n)
  slices: 1 if split_k == 1 else max(1, min(split_k, ceil_div(k, tile_k)))
  second_pass: slices > 1 and reduction == 'second_pass'
  last_block: slices > 1 and reduction == 'last_block'
  tiles_each: ceil_div(tiles * slices, sm_count)
  depth: round_up(ceil_div(k, slices), tile_k)
  rows_asked: tile_m + tile_n
  waits: ceil_div(depth, tile_k * max(1, stages - 1))
constraints:
  - (memory_scheme == 'shared') == (stages == 1)
  # cp.async moves 4 to 16 bytes, and converts nothing.
  - load_amount * element_bytes <= 16
  - memory_scheme == 'shared' or (load_amount * element_bytes >= 4 and not widens)
  - 64 <= tile_k * element_bytes <= 512
  - 16 <= warp_m <= 64 and 16 <= warp_n <= 64 and warp_m * warp_n * size_of(sum_type) <= 16384
  - 128 <= threads <= 256 and tile_k >= warps_k * step_k
  - loads <= (32 if memory_scheme == 'shared' else 16)
  - pipeline_bytes + 1024 <= max_shared_bytes  # The kernel has a static variable too.
  # The rest rule out what cannot win: narrow loads where wide ones fit, tiles that are mostly empty
  # or too small to reuse much, and splits that add nothing.
  - not wider_load_fits
  - tile_m < 2 * max(m, 16) and tile_n < 2 * max(n, 16)
  - tiles <= 8 * sm_count or (tile_m >= min(product_rows, 64) and tile_n >= min(n, 64))
  - warps_k == 1 or tile_m * tile_n <= 2048
  - split_k == 1 or (split_k * tile_k <= k and tiles * split_k <= 4 * sm_count)
  - split_k > 1 or reduction == 'second_pass'
guards:
  - aligned(A, load_amount * size_of(a_type)) and lda % load_amount == 0
  - aligned(B, load_amount * size_of(b_type)) and ldb % load_amount == 0
general:
  {memory_scheme: shared, stages: 1, load_amount: 1, tile_m: 64, tile_n: 64, tile_k: 32,
   warps_m: 2, warps_n: 2, warps_k: 1, split_k: 1, reduction: second_pass}
traits: [misfit, row_alignment]
cost_terms: [last_block, tiles_each * waits]
types: {AElement: a_type, BElement: b_type, CElement: c_type, Sum: sum_type}
constants: [a_k_major, b_k_major, memory_scheme, stages, load_amount, tile_m, tile_n, tile_k,
            warps_m, warps_n, warps_k, warp_m, warp_n, step_k, threads, padding_bytes]
scratch:
  arrivals: {type: u32, count: tiles if last_block else 0}
steps:
  - {zero: arrivals, count: tiles, when: last_block}
  - launch: gemm
    grid: [tiles, slices]
    block: threads
    shared_bytes: max(pipeline_bytes, exchange_bytes)
    overlap: arch >= 90
    arguments: [A, B, k, lda, ldb, {struct: tilesmith::Output}, arrivals, {bool: last_block}]
