family: persistent
template: persistent.cu
include: [second_pass.yaml, stream_k.yaml, nearness.yaml]
requires:
  - arch == 90
  - dtype in ['f16', 'bf16']
  - m > 32 and n > 32
parameters:
  schedule: [cooperative, pingpong]
  tile_m: [64, 128, 256]
  tile_n: [64, 96, 112, 128, 144, 160, 176, 192, 208, 224, 256]
  multicast: [none, a, b]  # The operand that the two blocks of a cluster share.
  epilogue_stages: [2, 4]
  split_k: [1, 2, 3, 4, 6, 8]
  stream_k: [false, true]  # Whether idle clusters help with the last wave of tiles.
  group: [2, 4, 8, 16]  # Rows of tiles in a band of the tile order.
  alternate: [true, false]  # Whether every other tile of a block runs through k backwards.
  evict_b_first: [false, true]  # A band keeps its part of A, and only passes over B.
  evict_c_first: [false, true]
  overlap: [false, true]  # Hides the start behind a kernel that allows it; else it costs 0.2 us.
derived:
  team: 2 if schedule == 'cooperative' else 1  # Warpgroups that work on one tile.
  team_warps: 4 * team
  staggers: true  # Whether one of a team finishes ahead of the other.
  tile_k: 128 // size_of(a_type)
  cluster_m: 2 if multicast == 'b' else 1
  cluster_n: 2 if multicast == 'a' else 1
  blocks: cluster_m * cluster_n
  c_tile_n: tile_n // 2 if gated else tile_n
  chunk: 64 if c_tile_n % 64 == 0 else 32 if c_tile_n % 32 == 0 else 16  # Columns in a box of C.
  b_row_bytes: 128 if b_k_major else 2 * chunk
  stage_bytes: (tile_m + tile_n) * 128
  other_bytes: 8 * epilogue_stages * 16 * 64 * 2 + 256
  stages: min(8, (max_shared_bytes - other_bytes) // stage_bytes)
  product_rows: m  # Fewer where the rows belong to several products.
  tiles_m: ceil_div(product_rows, tile_m * cluster_m)
  tiles: tiles_m * ceil_div(n, tile_n * cluster_n)
  slices: 1 if split_k == 1 else min(split_k, ceil_div(k, tile_k))
  second_pass: slices > 1
  clusters: sm_count // blocks
  tiles_each: ceil_div(tiles * slices, clusters)
  # TMA needs rows aligned to 16 bytes. An operand that lacks them is copied first.
  pack_a: not (aligned(A, 16) and lda % 8 == 0)
  pack_b: not (aligned(B, 16) and ldb % 8 == 0)
  a_pitch: round_up(a_columns, 64) if pack_a else lda
  b_pitch: round_up(b_columns, 64) if pack_b else ldb
  # TMA stores whole units of 16 bytes, even past the end of a row.
  store_by_tma: >-
    aligned(C, 16) and ldc % 8 == 0 and c_columns % 8 == 0 and finishes_in_registers and slices == 1
  # Otherwise two tiles share a line of the cache, and the first must not have it evicted.
  b_on_lines: pack_b or (aligned(B, 128) and ldb % 64 == 0)
  c_on_lines: aligned(C, 128) and ldc % 64 == 0
  rows_asked: tile_m // cluster_n + tile_n // cluster_m
  waits: 1
constraints:
  - tile_m // team in [64, 128] and tile_m // team * tile_n <= 128 * 208  # The sums fit in registers.
  - stages >= 3 and c_tile_n % 16 == 0
  # The rest rule out what cannot win: splits of a full grid, small tiles for a large problem, and
  # choices that make no difference.
  - split_k == 1 or (tiles * blocks <= 2 * sm_count and split_k * 256 <= k)
  - tile_m * tile_n >= 128 * 128 or product_rows * n <= 128 * 256 * sm_count
  - tile_m * cluster_m < 2 * max(product_rows, 64) and tile_n * cluster_n < 2 * max(n, 64)
  - group < 2 * max(tiles_m, 2) and (tiles_each > 1 or 2 * group > min(tiles_m, 8))
  - helped or not stream_k
  - alternate or (split_k == 1 and not stream_k)  # Then a row's bits do not depend on m.
  - overlap or m * n * k <= 2 ** 33
  - split_k == 1 or (epilogue_stages == 2 and not evict_c_first)
guards:
  - 1 <= k and max(m, n, k) < 2 ** 30 and tiles * slices < 2 ** 30
traits: [misfit, 8 if pack_a or pack_b else 1, 2 if b_on_lines else 1]
cost_terms: [pack_a + pack_b, pack_a * m * k + pack_b * n * k, total_depth,
             tiles_each * (not c_on_lines) * (tile_m * tile_n)]
types: {Element: a_type, CElement: c_type, Sum: f32}
constants: [a_k_major, b_k_major, schedule, tile_m, tile_n, tile_k, team, team_warps, staggers,
            cluster_m, cluster_n, blocks, chunk, b_row_bytes, stages, epilogue_stages]
scratch:
  packed_a: {type: a_type, count: a_rows * a_pitch if pack_a else 0}
  packed_b: {type: b_type, count: b_rows * b_pitch if pack_b else 0}
  fixup_flags: {type: u32, count: cut_tiles * team_warps}
  fixup_partials: {type: f32, count: cut_tiles * tile_m * tile_n}
structs:
  Arguments:
    a:
      tensor_map: packed_a if pack_a else A
      shape: [a_columns, a_rows]
      strides: a_pitch
      box: [tile_k, (tile_m if a_k_major else 64) // cluster_n]
      swizzle: 128
      l2_promotion: 128
    b:
      tensor_map: packed_b if pack_b else B
      shape: [b_columns, b_rows]
      strides: b_pitch
      box: [b_row_bytes // size_of(b_type), (tile_n if b_k_major else 64) // cluster_m]
      swizzle: b_row_bytes
      l2_promotion: 128
    # Rounded to what TMA accepts, which changes nothing when the map is used.
    c:
      tensor_map: C - C % 16
      shape: [c_columns, m]
      strides: round_up(ldc, 8)
      box: [chunk, 16]
      swizzle: 2 * chunk
    tasks:
      struct: Tasks
      members:
        whole:
          struct: WholeTasks
          members:
            matrix:
              struct: MatrixTasks
              members: {m: {i32: m}, n: {i32: n}, k: {i32: k}, slices: {i32: slices}, group: group}
        owners: {u32: owners}
        first_cut: {u32: first_cut}
        tail: {u32: tail if helped else 0}
    alternate: {bool: alternate}
    evict_b_first: {bool: evict_b_first and b_on_lines}
    evict_c_first: {bool: evict_c_first and c_on_lines}
    store_by_tma: {bool: store_by_tma}
    output: {struct: tilesmith::Output}
    fixup_flags: fixup_flags
    fixup_partials: fixup_partials
steps:
  - launch: reset_fixup_flags
    when: helped
    grid: 1
    block: 32
    overlap: true
    arguments: [fixup_flags, {i32: cut_tiles * team_warps}]
  - launch: pack
    when: pack_a
    grid: a_rows * ceil_div(a_columns, 2048)
    block: 128
    overlap: true
    arguments: [A, packed_a, {i32: a_columns}, lda, {i64: a_pitch}]
  - launch: pack
    when: pack_b
    grid: b_rows * ceil_div(b_columns, 2048)
    block: 128
    overlap: true
    arguments: [B, packed_b, {i32: b_columns}, ldb, {i64: b_pitch}]
  - launch: gemm
    grid: (owners + helpers) * blocks
    block: 384
    cluster: blocks
    shared_bytes: stages * stage_bytes + other_bytes
    overlap: overlap
    arguments: [{struct: Arguments}]
