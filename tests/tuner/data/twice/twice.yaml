# Y = 2 X: an operation that tunes in a moment.
name: twice
sizes: [n]
attributes:
  dtype: [f32, f64]
buffers:
  X: {type: dtype, columns: n}
  Y: {type: dtype, columns: n, output: true}
flops: n
bytes: 2 * n * size_of(dtype)
reference:
  template: reference.cu
  types: {Element: dtype}
  steps:
    - {launch: reference, grid: 1, block: 1, arguments: [X, expected_Y, n]}
checks:
  - {name: random, fill: {X: {uniform: [1, 2]}}, tolerance: exact}
awkward_calls:
  - {n: 7}
families: [plain.yaml]
