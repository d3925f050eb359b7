family: portable
template: portable.cu
include: [second_pass.yaml, nearness.yaml]
parameters:
  memory_scheme: [global, register, shared, multi_stage]
  tile_m: [16, 32, 64, 128]
  tile_n: [16, 32, 64, 128, 256]
  tile_k: [4, 8, 16, 32]
  thread_m: [1, 2, 4, 8]  # Each thread computes thread_m x thread_n elements.
  thread_n: [1, 2, 4, 8, 16]
  load_amount: [1, 2, 4, 8]  # Elements in one load.
  split_k: [1, 2, 4, 8, 16, 32, 64, 128, 256]
  reduction: [second_pass, last_block]
derived:
  threads: (tile_m // thread_m) * (tile_n // thread_n)
  staged: memory_scheme in ['shared', 'multi_stage']
  stages: 2 if memory_scheme == 'multi_stage' else staged
  # Caps the registers at twice what the sums take, but not below 128.
  sum_registers: thread_m * thread_n * size_of(sum_type) // 4
  resident_blocks: max(1, 65536 // (threads * max(128, 2 * sum_registers)))
  # These two differ where a call has several products: see block_tile.cuh.
  product_rows: m
  row_tiles: ceil_div(m, tile_m)
  tiles: row_tiles * ceil_div(n, tile_n)
  slices: max(1, min(split_k, ceil_div(k, tile_k)))
  second_pass: slices > 1 and reduction == 'second_pass'
  last_block: slices > 1 and reduction == 'last_block'
  tiles_each: ceil_div(tiles * slices, sm_count)
  depth: round_up(ceil_div(k, slices), tile_k)
  rows_asked: tile_m + tile_n
  waits: depth // tile_k
constraints:
  - 32 <= threads <= 512
  - thread_n > 1 or not gated
  - load_amount * size_of(c_type) <= 16 and load_amount <= tile_k
  - memory_scheme != 'global' or (load_amount == 1 and tile_k == 4)
  - memory_scheme != 'register' or ((a_k_major or thread_m >= load_amount) and
                                    (b_k_major or thread_n >= load_amount))
  # What a thread holds must fit in its registers.
  - sum_registers <= (128 if staged and threads <= 256 else 64)
  - memory_scheme != 'register' or (thread_m + thread_n) * tile_k <= 128
  - not staged or (tile_k >= 8 and (tile_m + tile_n) * tile_k <= 32 * threads)
  # The rest rule out what cannot win: tiles that are mostly empty or, on a GPU, too small to reuse
  # much, and splits that add nothing.
  - backend == 'host' or tiles <= 8 * sm_count or
    (tile_m >= min(product_rows, 64) and tile_n >= min(n, 64))
  - min(m, n) < 1024 or (staged and thread_m * thread_n >= 16)
  - tile_m < 2 * max(m, 16) and tile_n < 2 * max(n, 16)
  - split_k == 1 or (split_k * tile_k <= k and tiles * split_k <= max(16, 16 * sm_count))
  - split_k > 1 or reduction == 'second_pass'
guards:
  - aligned(A, load_amount * size_of(a_type)) and lda % load_amount == 0
  - aligned(B, load_amount * size_of(b_type)) and ldb % load_amount == 0
general:
  {memory_scheme: shared, tile_m: 64, tile_n: 64, tile_k: 16, thread_m: 4, thread_n: 4,
   load_amount: 1, split_k: 1, reduction: second_pass}
traits: [misfit, row_alignment]
types: {AElement: a_type, BElement: b_type, CElement: c_type, Sum: sum_type}
constants: [a_k_major, b_k_major, memory_scheme, tile_m, tile_n, tile_k, thread_m, thread_n,
            load_amount, threads, stages, resident_blocks]
scratch:
  arrivals: {type: u32, count: tiles if last_block else 0}
steps:
  - {zero: arrivals, count: tiles, when: last_block}
  - launch: gemm
    grid: [tiles, slices]
    block: threads
    shared_bytes: stages * tile_k * (tile_m + tile_n + 8) * size_of(sum_type)
    overlap: arch >= 90
    arguments: [A, B, k, lda, ldb, {struct: tilesmith::Output}, arrivals, {bool: last_block}]
