family: portable
template: portable.cu
include: [call.yaml, ../attention/slices.yaml]
parameters:
  tile_m: [1, 2, 4, 8]  # Rows in a block.
  threads: [32, 64, 128, 256]  # And keys in a step.
  load_amount: [1, 8]  # Elements in one load of a key.
  split_k: [1, 2, 4, 8, 16, 32, 64]
derived:
  row_tiles: ceil_div(rows, tile_m)
  tiles: b * kv_heads * row_tiles
  n: queries * heads  # Rows of a sequence, for slices.yaml.
  slices: max(1, min(split_k, ceil_div(keys, threads)))
constraints:
  # These rule out what cannot win: tiles that are mostly empty, and splits of a full grid.
  - tile_m < 2 * rows and threads <= max(d, 128)
  - split_k == 1 or (split_k * threads <= keys and tiles * split_k <= max(16, 16 * sm_count))
  # Tensor cores are several times as fast, and have a family of their own for the usual calls.
  - arch < 80 or not (aligned_rows and whole_steps)
guards:
  - aligned(K, 2 * load_amount) and (key_stride | head_stride | page_stride) % load_amount == 0
general: {tile_m: 4, threads: 128, load_amount: 1, split_k: 1}
types: {Element: dtype}
constants: [d, paged, tile_m, threads, load_amount]
steps:
  - launch: decode
    grid: [tiles, slices]
    block: threads
    overlap: arch >= 90
    arguments: [{struct: Call}, {i32: "min(page_size, 2 ** 30)"}, partial_sums, partial_weights,
                {i64: b * n}]
