# C = alpha A B + beta C. A is m x k and B is k x n, each row- or column-major; C is row-major.
# As in BLAS, C is not read when beta is 0.
name: gemm
sizes: [m, n, k]
attributes:
  # e4m3_f16 and f16_e4m3 name A's type, then B's. f32_split is f32 that may use the tensor cores.
  dtype: [f16, bf16, f32, f64, e4m3_f16, f16_e4m3, f32_split]
  a: [row, col]
  b: [col, row]
arguments:
  lda: {type: i64, default: a_columns}
  ldb: {type: i64, default: b_columns}
  ldc: {type: i64, default: n}
  alpha: {type: f64, default: 1}
  beta: {type: f64, default: 0}
derived:
  c_type: f16 if dtype in ['e4m3_f16', 'f16_e4m3'] else f32 if dtype == 'f32_split' else dtype
  a_type: e4m3 if dtype == 'e4m3_f16' else c_type
  b_type: e4m3 if dtype == 'f16_e4m3' else c_type
  sum_type: f64 if dtype == 'f64' else f32
  # An operand is k-major if consecutive values of k are consecutive in memory.
  a_k_major: a == 'row'
  b_k_major: b == 'col'
  a_rows: m if a_k_major else k
  a_columns: k if a_k_major else m
  b_rows: n if b_k_major else k
  b_columns: k if b_k_major else n
  # These differ in linear, which has the same families.
  gated: false
  c_columns: n
  finishes_in_registers: beta == 0  # Whether the sums can become C without a pass through memory.
  # Unit roundoffs.
  sum_roundoff: 2 ** -53 if dtype == 'f64' else 2 ** -24
  c_roundoff: 2 ** -11 if c_type == f16 else 2 ** -8 if c_type == bf16 else sum_roundoff
  # A sum of k terms in [-1, 1] stays near sqrt(k), so k roundings move it by about k roundoffs.
  # Tensor cores truncate, once in 16 terms, and those errors add up instead of cancelling.
  sum_error: sum_roundoff * k * (4 + (sqrt(k) / 8 if size_of(c_type) == 2 else 0))
requires:
  - lda >= (k if a == 'row' else m)
  - ldb >= (k if b == 'col' else n)
  - ldc >= n
buffers:
  A: {type: a_type, rows: a_rows, columns: a_columns, pitch: lda}
  B: {type: b_type, rows: b_rows, columns: b_columns, pitch: ldb}
  C: {type: c_type, rows: m, columns: n, pitch: ldc, output: true, input: beta != 0}
written_before: A if m <= n else B  # In a model, the smaller operand is the activations.
flops: 2.0 * m * n * k
bytes: >-
  1.0 * m * k * size_of(a_type) + 1.0 * k * n * size_of(b_type)
  + (1.0 if beta == 0 else 2.0) * m * n * size_of(c_type)

reference:
  template: reference.cu
  types: {AElement: a_type, BElement: b_type, CElement: c_type}
  constants: [a_k_major, b_k_major]
  steps:
    - launch: reference
      grid: ceil_div(m, 64) * ceil_div(n, 64)
      block: [16, 16]
      arguments: [A, B, C, expected_C, m, n, k, lda, ldb, ldc, alpha, beta]

ceiling: ceiling.yaml

checks:
  - name: random
    fill: {A: {uniform: [-1, 1]}, B: {uniform: [-1, 1]}, C: {uniform: [-1, 1]}}
    tolerance:
      relative: 2 * c_roundoff
      # The last term is the spacing of f16's subnormals.
      absolute: abs(alpha) * sum_error + 4 * abs(beta) * sum_roundoff + (c_type == f16) * 2 ** -24
  # Here every sum is exact in any order, so one dropped term shows however long the sum is.
  - name: small integer
    with: {alpha: 1 if alpha == 1 else -2, beta: "beta if beta in [0, 1] else 3"}
    fill: {A: {integers: [-2, 2]}, B: {integers: [-2, 2]}, C: {integers: [-2, 2]}}
    tolerance: exact

awkward_calls:
  - {m: 1, n: 1, k: 1}
  - {m: 0, n: 8, k: 8}
  - {m: 24, n: 8, k: 0, lda: 24, ldb: 8, beta: 0.5}
  - {m: 8, n: 8, k: 8, alpha: 0, beta: 2}
  - {m: 67, n: 45, k: 131, offsets: {A: 1, B: 3, C: 1}}
  - {m: 72, n: 40, k: 136, offsets: {A: 2, B: 4, C: 1}, beta: 1}
  - {m: 72, n: 40, k: 136, offsets: {A: 16, B: 16, C: 8}, alpha: -0.7, beta: 0.3}
  - {m: 48, n: 80, k: 112, lda: a_columns + 1, ldb: b_columns + 3, ldc: n + 5}
  # Ragged edges in aligned rows.
  - m: 137
    n: 75
    k: 203
    lda: round_up(a_columns, 16) + 16
    ldb: round_up(b_columns, 16) + 32
    ldc: round_up(n, 8) + 8
    beta: -1
  # Near the problem itself, so that blocks take several tiles and pipelines wrap around.
  - m: min(m, 2560) + 16
    n: min(n, 2560) + 48
    k: min(k, 4096) + 80
  - m: min(m, 2560) + 3
    n: min(n, 2560) + 1
    k: min(k, 1024) + 5
    lda: round_up(a_columns, 16)
    ldb: round_up(b_columns, 16)
    ldc: round_up(n, 8)
    alpha: 1.5

# The first that has a general variant for the device provides it.
families: [persistent.yaml, streaming.yaml, direct.yaml, split_f32.yaml, persistent_f32.yaml,
           persistent_f64.yaml, tensor_core.yaml, matrix_core.yaml, portable.yaml]
