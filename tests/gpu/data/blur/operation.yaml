# Weighs each pixel with the one above it and the one to its left. Edges repeat.
name: blur
sizes: [height, width]
arguments:
  pitch: {type: i64, default: width}
requires: [pitch >= width]
buffers:
  Image: {type: f32, rows: height, columns: width, pitch: pitch}
  Weights: {type: f32, columns: 3}
  Result: {type: f32, rows: height, columns: width, output: true}
flops: 5 * height * width
bytes: 8 * height * width
reference:
  template: reference.cu
  steps:
    - launch: reference
      grid: height
      block: 1
      arguments: [Image, Weights, expected_Result, width, pitch]
checks:
  - name: small integer
    fill: {Image: {integers: [0, 255]}, Weights: {integers: [1, 99]}}
    tolerance: exact
awkward_calls:
  - {height: 5, width: 13, pitch: 64}
  - {height: 3, width: 7, offsets: {Image: 1, Weights: 1}}
families: [direct.yaml]
