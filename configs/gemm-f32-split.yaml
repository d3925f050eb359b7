# f32 on the tensor cores. The pieces of both operands take as much workspace as the operands.
operation: gemm
problems:
  - {m: 2048, n: 2048, k: 2048, dtype: f32_split}
  - {m: 4096, n: 4096, k: 4096, dtype: f32_split}
  - {m: 8192, n: 8192, k: 8192, dtype: f32_split}
max_workspace: 1GiB
budget: 2s
