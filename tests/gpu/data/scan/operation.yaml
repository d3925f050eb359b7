# Running sums, in place.
name: scan
sizes: [n]
buffers:
  X: {type: f32, columns: n, input: true, output: true}
flops: n
bytes: 8 * n
reference:
  template: reference.cu
  steps:
    - {launch: reference, grid: 1, block: 1, arguments: [X, expected_X, n]}
checks:
  - {name: small integer, fill: {X: {integers: [-9, 9]}}, tolerance: exact}
awkward_calls:
  - {n: 0}
  - {n: 1}
  - {n: 7, offsets: {X: 1}}
families: [doubling.yaml]
