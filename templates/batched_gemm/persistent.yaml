extends: ../gemm/persistent.yaml
template: persistent.cu
requires:
  - arch == 90
  - dtype in ['f16', 'bf16']
  - max(m, n) > 32
parameters: {split_k: [1]}
derived:
  tiles: batch * tiles_m * ceil_div(n, tile_n * cluster_n)
  pack_a: false
  pack_b: false
  store_by_tma: aligned(C, 16) and (ldc | n | stride_c) % 8 == 0 and beta == 0
guards:
  - aligned(A, 16) and (lda | stride_a) % 8 == 0
  - aligned(B, 16) and (ldb | stride_b) % 8 == 0
structs:
  Arguments:
    a:
      shape: [a_columns, a_rows, batch if stride_a > 0 else 1]
      strides: [lda, "max(stride_a, 8)"]
      box: [64, (tile_m if a_k_major else 64) // cluster_n, 1]
    b:
      shape: [b_columns, b_rows, batch if stride_b > 0 else 1]
      strides: [ldb, "max(stride_b, 8)"]
      box: [b_row_bytes // 2, (tile_n if b_k_major else 64) // cluster_m, 1]
    c:
      shape: [n, m, batch]
      strides: ["round_up(ldc, 8)", "round_up(max(stride_c, 1), 8)"]
      box: [chunk, 16, 1]
    tasks:
      members:
        whole:
          members:
            in_matrix: {u32: "tiles_m * ceil_div(n, tile_n * cluster_n)"}
            batch: {u32: batch}
            shares_a: {bool: stride_a == 0}
            shares_b: {bool: stride_b == 0}
