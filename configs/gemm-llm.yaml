# The linear layers of Llama 3, with m tokens and weights stored as n x k: the fused query, key and
# value projection, the attention output, the fused gate and up projection, and the down projection.
operation: gemm
problems:
  # 8B
  - {n: [6144, 4096, 28672], k: 4096, m: &tokens [1, 8, 32, 128, 512, 4096]}
  - {n: 4096, k: 14336, m: *tokens}
  # 70B
  - {n: [10240, 8192, 57344], k: 8192, m: *tokens}
  - {n: 8192, k: 28672, m: *tokens}
budget: 5s
