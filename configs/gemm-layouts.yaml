# The shapes of gemm-splitk.yaml in the three other layouts.
operation: gemm
problems:
  - {a: row, b: row, m: &sides [16, 2048, 8192], n: *sides, k: &depths [1024, 8192, 65536]}
  - {a: col, b: row, m: *sides, n: *sides, k: *depths}
  - {a: col, b: col, m: *sides, n: *sides, k: *depths}
budget: 6s
