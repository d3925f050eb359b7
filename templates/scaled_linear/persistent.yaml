extends: ../gemm/persistent.yaml
template: persistent.cu
parameters:
  schedule: [cooperative]
  epilogue_stages: [1, 2]
  stagger: [false, true]
derived:
  staggers: stagger  # A warpgroup that runs alone leaves the tensor cores idle while it promotes.
  chunk: 64 if c_tile_n % 64 == 0 and epilogue_stages > 1 else 32 if c_tile_n % 32 == 0 else 16
  stage_bytes: >-
    (tile_m + tile_n) * 128 + round_up(
      4 * tile_m + 4 * (max(tile_n // 128, tile_n // (tile_n & -tile_n)) if in_blocks else tile_n), 1024)
  pack_a: false
  pack_b: false
constraints:
  - (tile_m // 128 + 1) * tile_n <= 384  # The accumulators and one strip's partial sums.
guards:
  - aligned(A, 16) and lda % 16 == 0
  - aligned(B, 16) and ldb % 16 == 0
types: {PartialSum: f32 if inputs == 'e4m3' else i32}
constants: stage_bytes
