# The shapes of gemm-splitk.yaml in f32, without the three largest.
operation: gemm
problems:
  - {dtype: f32, m: [16, 2048, 8192], n: [16, 2048, 8192], k: [1024, 8192]}
  - {dtype: f32, m: 16, n: [16, 2048, 8192], k: 65536}
  - {dtype: f32, m: [2048, 8192], n: 16, k: 65536}
  - {dtype: f32, m: 2048, n: 2048, k: 65536}
budget: 6s
