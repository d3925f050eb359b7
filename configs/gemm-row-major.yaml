# The shapes of gemm-splitk.yaml with B row-major, like A and C.
operation: gemm
problems:
  - {m: [16, 2048, 8192], n: [16, 2048, 8192], k: [1024, 8192, 65536], b: row}
budget: 6s
