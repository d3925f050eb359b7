# Runs the Hopper families' fused epilogue on the host, on sums that plain loops make.
family: strip
template: strip.cu
include: ../../../templates/gemm/second_pass.yaml
parameters:
  layout: [rows, pairs, columns]
  spare: [6, 64]
derived:
  slices: 1
  second_pass: false
  length: 80 if layout == 'pairs' else 40
guards: layout != 'pairs' or (finishes_in_registers and y_columns % 2 == 0)
types: {CElement: c_type, Sum: f32}
constants: [layout, spare, length]
steps:
  - launch: strips
    grid: ["ceil_div(m, length if layout == 'columns' else 16)",
           "ceil_div(n, 16 if layout == 'columns' else length)"]
    block: 32
    arguments: [x, W, k, ldx, ldw, {struct: tilesmith::Output}]
