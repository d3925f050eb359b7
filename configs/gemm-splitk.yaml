# Composable Kernel's split-K sweep: 27 shapes, 15 of them skinny.
operation: gemm
problems:
  - {m: [16, 2048, 8192], n: [16, 2048, 8192], k: [1024, 8192, 65536], dtype: f16, a: row, b: col}
budget: 6s
