# For a header that must serve shapes which are not known yet: a grid over the sizes, in f16 with A
# row-major and B column-major. For another type or layout, add it to both entries.
operation: gemm
problems:
  - {m: [8, 32, 128, 512, 2048, 8192], n: [32, 128, 512, 2048, 8192], k: [256, 2048, 16384]}
  # Rows that are not aligned to 16 bytes want other kernels.
  - {m: [16, 128, 2048], n: [32, 256, 4096], k: [255, 4095]}
budget: 1.5s
