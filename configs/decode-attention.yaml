# One decoding step of Llama 3 8B, from a short chat to a full server. Pages hold 16 keys.
operation: decode_attention
problems:
  - {b: 1, keys: [1024, 8192, 65536], heads: 32, kv_heads: 8, dtype: bf16, paged: [false, true]}
  - {b: 16, keys: 2048, heads: 32, kv_heads: 8, dtype: bf16, paged: [false, true]}
  - {b: 64, keys: 4096, heads: 32, kv_heads: 8, dtype: bf16, paged: [false, true]}
budget: 4s
