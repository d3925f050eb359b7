# One honest variant, and one for each way to be wrong.
family: planted
template: planted.cu
requires: [dtype == 'f32' and a == 'row' and b == 'col']
parameters:
  fault: [short_sum, not_a_number, unwritten_row, out_of_bounds, illegal_address, stall,
          compile_error, refused_launch, changed_input, scratch_once, ignores_padding, early_read,
          scratch_not_nan, scratch_overrun, writes_padding, last_bit_varies, honest]
constraints:
  - fault != 'early_read' or arch >= 90
constants: [fault]
scratch:
  done: {type: i32, count: 1}
steps:
  - {launch: refused, when: fault == 'refused_launch', grid: 1, block: 64}
  - launch: gemm
    grid: ceil_div(m * n, 64)
    block: 64
    overlap: fault == 'early_read'
    arguments: [A, B, C, done, m, n, k, lda, ldb, ldc, {f32: alpha}, {f32: beta}]
  - launch: afterwards
    when: m > 0
    grid: 1
    block: 1
    arguments: [A, C, done, m, n, ldc]
