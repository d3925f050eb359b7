# Y = factor X. Its one family uses most of the plan's vocabulary, and logs its launches.
name: scale
sizes: [rows, columns]
attributes: {dtype: [f32, f64]}
arguments:
  pitch: {type: i64, default: columns}
  factor: {type: f32, default: 2}
requires: pitch >= columns
buffers:
  X: {type: dtype, rows: rows, columns: columns, pitch: pitch}
  Y: {type: dtype, rows: rows, columns: columns, output: true}
flops: rows * columns
bytes: 2 * rows * columns * size_of(dtype)
reference:
  template: reference.cu
  types: {T: dtype}
  steps:
    - {launch: reference, grid: [columns, rows], block: 1, arguments: [X, expected_Y, pitch, factor]}
checks:
  - {name: integer, fill: {X: {integers: [-99, 99]}}, tolerance: exact}
awkward_calls:
  - {rows: 3, columns: 7, pitch: 9, factor: -3, offsets: {X: 1, Y: 1}}
  - {rows: 3, columns: 12}
families: [staged.yaml]
