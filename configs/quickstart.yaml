# Two small problems, quick to tune even on a CPU: a square one, and a long thin one that wants
# its k split.
operation: gemm
problems:
  - {m: 128, n: 128, k: 128, dtype: f32}
  - {m: 16, n: 32, k: 4096, dtype: f32}
budget: 5s
