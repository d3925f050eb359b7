# Skinny products with 64 MB or more of 8-bit weights, either way round, and the same in f16.
operation: gemm
problems:
  - {dtype: [f16, f16_e4m3], m: 16, n: [2048, 8192], k: 65536}
  - {dtype: [f16, f16_e4m3], m: 16, n: 8192, k: 8192}
  - {dtype: [f16, e4m3_f16], m: 8192, n: 16, k: 8192}
budget: 5s
