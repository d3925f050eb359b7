# Large shapes whose rows are not aligned to 16 bytes.
operation: gemm
problems:
  - {m: 2047, n: 2049, k: [1023, 8191]}
  - {m: 4097, n: 4095, k: 4099}
  - {m: 8191, n: 2047, k: 8193}
  - {m: 8193, n: 8191, k: [1025, 8191]}
budget: 5s
max_workspace: 1GiB
