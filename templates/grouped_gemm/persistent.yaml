extends: ../gemm/persistent.yaml
template: persistent.cu
requires: arch == 90
parameters: {split_k: [1], stream_k: [false]}
derived:
  product_rows: m // groups
  # No fewer than there are, whatever the groups' sizes.
  tiles: min(m, m // (tile_m * cluster_m) + groups) * ceil_div(n, tile_n * cluster_n)
  pack_b: false
constraints: tile_m // team * tile_n <= 128 * 176  # Finding a task takes registers too.
guards: aligned(B, 16) and ldb % 8 == 0
structs:
  Arguments:
    b:
      shape: [k, n, groups]
      strides: [ldb, n * ldb]
      box: [64, tile_n // cluster_m, 1]
    tasks:
      members:
        whole:
          members: {ends: ends, groups: {i32: groups}}
