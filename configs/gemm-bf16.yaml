# The shapes of gemm-splitk.yaml in bf16.
operation: gemm
problems:
  - {m: [16, 2048, 8192], n: [16, 2048, 8192], k: [1024, 8192, 65536], dtype: bf16}
budget: 6s
