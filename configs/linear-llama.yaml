# The layers of Llama 3 8B that have an epilogue, with m tokens: the gate and up projections with
# SwiGLU, and the attention output and the down projection with their residual.
operation: linear
problems:
  - {n: 28672, k: 4096, dtype: bf16, activation: silu, gated: true,
     m: &tokens [1, 8, 32, 128, 512, 4096]}
  - {n: 4096, k: [4096, 14336], dtype: bf16, has_residual: true, m: *tokens}
budget: 5s
