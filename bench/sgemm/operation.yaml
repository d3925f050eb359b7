# C = A B for square, row-major f32 matrices: the kernel that throughput.py gives to both tuners.
name: sgemm
sizes: [n]
requires: n % 256 == 0
buffers:
  A: {type: f32, rows: n, columns: n}
  B: {type: f32, rows: n, columns: n}
  C: {type: f32, rows: n, columns: n, output: true}
flops: 2.0 * n * n * n
bytes: 12.0 * n * n
reference:
  template: reference.cu
  steps:
    - {launch: reference, grid: [n // 256, n], block: 256, arguments: [A, B, expected_C, {i32: n}]}
checks:
  - name: random
    fill: {A: {uniform: [-1, 1]}, B: {uniform: [-1, 1]}}
    tolerance: {absolute: 4 * n * 2 ** -24}
  - name: small integer
    fill: {A: {integers: [-2, 2]}, B: {integers: [-2, 2]}}
    tolerance: exact
awkward_calls:
  - {n: 256}
families: [tiled.yaml]
