family: split_f32
template: split_f32.cu
include: second_pass.yaml
requires:
  - arch == 90
  - dtype == 'f32_split'
  - k >= 1024  # In shorter sums, 22 bits and truncation can err more than plain f32 does.
parameters:
  tile_n: [64, 96, 128]
  multicast: [none, a, b]  # The operand that the two blocks of a cluster share.
  group: [4, 8, 16]  # Rows of tiles in a band of the tile order.
derived:
  cluster_m: 2 if multicast == 'b' else 1
  cluster_n: 2 if multicast == 'a' else 1
  blocks: cluster_m * cluster_n
  b_row_bytes: 128 if b_k_major or tile_n % 64 == 0 else 64
  stage_bytes: 2 * 128 * (128 + tile_n)
  stages: max_shared_bytes // (stage_bytes + 16)
  tiles_m: ceil_div(m, 128 * cluster_m)
  tiles_n: ceil_div(n, tile_n * cluster_n)
  slices: 1
  second_pass: false
  a_pitch: round_up(a_columns, 64)
  b_pitch: round_up(b_columns, 64)
  # Whole tiles have ranges, so that the epilogue can read them unchecked.
  a_outers: tiles_m * 128 * cluster_m
  b_outers: tiles_n * tile_n * cluster_n
  a_blocks_x: ceil_div(m, 8 if a_k_major else 256)
  a_blocks_y: ceil_div(k, 1024 if a_k_major else 32)
  b_blocks_x: ceil_div(n, 8 if b_k_major else 256)
  b_blocks_y: ceil_div(k, 1024 if b_k_major else 32)
guards:
  - max(m, n, k) < 2 ** 30 and tiles_m * tiles_n < 2 ** 30
types: {CElement: f32, Sum: f32}
constants: [a_k_major, b_k_major, tile_n, cluster_m, cluster_n, b_row_bytes, stages]
scratch:
  ranges: {type: u64, count: a_outers + b_outers}
  a_high: {type: f16, count: a_rows * a_pitch}
  a_low: {type: f16, count: a_rows * a_pitch}
  b_high: {type: f16, count: b_rows * b_pitch}
  b_low: {type: f16, count: b_rows * b_pitch}
structs:
  Arguments:
    a_high:
      tensor_map: a_high
      shape: [a_columns, a_rows]
      strides: a_pitch
      box: [64, (128 if a_k_major else 64) // cluster_n]
      swizzle: 128
      l2_promotion: 128
    a_low:
      tensor_map: a_low
      shape: [a_columns, a_rows]
      strides: a_pitch
      box: [64, (128 if a_k_major else 64) // cluster_n]
      swizzle: 128
      l2_promotion: 128
    b_high:
      tensor_map: b_high
      shape: [b_columns, b_rows]
      strides: b_pitch
      box: [b_row_bytes // 2, (tile_n if b_k_major else 64) // cluster_m]
      swizzle: b_row_bytes
      l2_promotion: 128
    b_low:
      tensor_map: b_low
      shape: [b_columns, b_rows]
      strides: b_pitch
      box: [b_row_bytes // 2, (tile_n if b_k_major else 64) // cluster_m]
      swizzle: b_row_bytes
      l2_promotion: 128
    A: A
    B: B
    lda: lda
    ldb: ldb
    k: {i32: k}
    group: group
    a_ranges: ranges
    b_ranges: {buffer: ranges, offset: a_outers}
    output: {struct: tilesmith::Output}
# An operand is split right after it was scanned, while the cache still has it.
steps:
  - {zero: ranges, count: a_outers + b_outers}
  - launch: find_ranges<a_k_major>
    grid: [a_blocks_x, a_blocks_y]
    block: 256
    arguments: [A, lda, {i32: m}, {i32: k}, ranges]
  - launch: split<a_k_major>
    grid: [a_blocks_x, a_blocks_y]
    block: 256
    overlap: true
    arguments: [A, lda, {i32: m}, {i32: k}, ranges, a_high, a_low, {i64: a_pitch}]
  - launch: find_ranges<b_k_major>
    grid: [b_blocks_x, b_blocks_y]
    block: 256
    overlap: true
    arguments: [B, ldb, {i32: n}, {i32: k}, {buffer: ranges, offset: a_outers}]
  - launch: split<b_k_major>
    grid: [b_blocks_x, b_blocks_y]
    block: 256
    overlap: true
    arguments: [B, ldb, {i32: n}, {i32: k}, {buffer: ranges, offset: a_outers}, b_high, b_low,
                {i64: b_pitch}]
  - launch: gemm
    grid: min(tiles_m * tiles_n, sm_count // blocks) * blocks
    block: 384
    cluster: blocks
    shared_bytes: stages * (stage_bytes + 16)
    overlap: true
    arguments: [{struct: Arguments}]
