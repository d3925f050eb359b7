family: decoding
template: decoding.cu
include: [../gemm/second_pass.yaml, ../gemm/nearness.yaml]
requires:
  - arch >= 80
  - m <= 128
parameters:
  tile_m: [8, 16, 32]
  tile_n: [16, 32, 48, 64, 80, 96, 112, 128]
  warps: [2, 4, 6, 8, 12, 16]
  step_bytes: [64, 128]  # Of each row of W, which a warp multiplies in one step.
  stages: [1, 2]  # Steps that a warp has in flight.
  cluster_k: [1, 2, 4, 8]  # Blocks that split k and add up through shared memory.
  split_k: [1, 2, 4, 8, 16]  # Clusters that split k and add up in a second pass.
  overlap: [false, true]  # Hides the start behind a kernel that allows it; else it costs a little.
  prefetch_first: [false, true]  # Whether a warp asks for its first weights meanwhile.
derived:
  in_byte: 2 if weights == 'int4' else 1
  step_depth: step_bytes * in_byte
  steps: ceil_div(k, step_depth)
  slices: 1 if split_k == 1 else max(1, min(split_k, ceil_div(steps, cluster_k * warps)))
  second_pass: slices > 1
  clustered: cluster_k > 1
  may_split: split_k > 1
  depth: ceil_div(steps, cluster_k * slices) * step_depth
  tiles: ceil_div(m, tile_m) * ceil_div(n, tile_n)
  stage_bytes: 2 * tile_m * step_depth + tile_n * step_bytes
  # A stage, the sums, two batches of scales and zeros, and the rest.
  registers: stage_bytes // 128 + tile_m * tile_n // 32 + tile_n // 8 * (2 + has_zeros) + 36
  warp_bytes: max(stages * stage_bytes, 4 * tile_m * tile_n)
  inbox_bytes: 64 * tile_m * ceil_div(tile_n // 16, cluster_k) * (cluster_k - 1)
  # A quarter of a multiprocessor has 512 registers for a lane of each of its warps.
  resident_warps: 512 // round_up(registers, 8) * 4
  resident_blocks: max(1, min(resident_warps // warps, max_shared_bytes // (warps * warp_bytes)))
  tiles_each: ceil_div(tiles * cluster_k * slices, sm_count)
  rows_asked: tile_m + tile_n
  waits: ceil_div(depth, step_depth * warps * stages)
constraints:
  - registers <= 255 and warps <= resident_warps
  - group == 0 or step_depth <= 4 * group
  - arch >= 90 or (cluster_k == 1 and not overlap)
  - overlap or not prefetch_first
  # The rest rule out what cannot win: tiles that are mostly empty or that load far more of x than
  # of W, stages that stay empty, and more in flight than the memory needs.
  - min(m, 16) <= tile_m < 2 * max(m, 8) and tile_n < 2 * max(n, 16)
  - tile_n >= 2 * min(m, tile_m) or n < 24 * sm_count
  - warps * cluster_k * split_k * stages <= max(steps, 2)
  - step_bytes * stages <= 128
  # A multiprocessor needs several warps and no more than its share, and small tiles must all be
  # resident at once.
  - warps * tiles_each >= min(8, tiles_each * depth // step_depth // 2)
  - tiles_each * tile_n * depth <= 1.4 * ceil_div(m, tile_m) * n * k / sm_count + 16384
  - tiles_each <= resident_blocks or (tile_n >= 64 and cluster_k * split_k == 1)
  # Large clusters leave multiprocessors unused, and a second pass costs a launch.
  - cluster_k <= 2 or n <= 20 * sm_count
  - split_k == 1 or arch < 90 or n <= 2 * sm_count
  - m <= 48 or arch != 90 or n <= 8 * sm_count  # Otherwise `streaming` unpacks each weight less often.
guards:
  - k % (16 * in_byte) == 0 and max(n, k, lds) < 2 ** 29 and max(ldx, ldw) < 2 ** 28
  - aligned(x, 16) and ldx % 8 == 0
  - aligned(W, 16) and ldw % 16 == 0
traits: misfit
cost_terms:
  - tiles * cluster_k * slices
  - tiles_each * tile_n * depth / min(warps * tiles_each, 16)  # Few warps unpack more slowly.
  - min(tiles_each, resident_blocks) * warps * stages * tile_n * step_bytes  # In flight at the end.
types: {Element: dtype, Stored: b_type, CElement: dtype, Sum: f32}
constants: [tile_m, tile_n, warps, step_bytes, stages, resident_blocks, clustered, may_split]
structs:
  Inputs:
    x: x
    W: W
    ldx: {i32: ldx}
    ldw: {i32: ldw}
    k: {i32: k}
    block_depth: {i32: depth}
    prefetches: {bool: prefetch_first}
steps:
  - launch: multiply
    grid: ["ceil_div(n, tile_n)", cluster_k * slices, "ceil_div(m, tile_m)"]
    block: 32 * warps
    cluster: [1, cluster_k]
    shared_bytes: warps * (warp_bytes + 8 * stages) + 128 + inbox_bytes
    overlap: overlap
    arguments: [{struct: Inputs}, {struct: tilesmith::Output}]
