extends: ../gemm/streaming.yaml
template: streaming.cu
parameters:
  tile_k: [128, 256, 512]
  prefetch_k: [0, 256]
derived:
  stage_bytes: >-
    (tile_wide + tile_narrow) * tile_k + round_up(
      tile_k // 128 * round_up(4 * tile_m + 4 * max(tile_n // 128, tile_n // (tile_n & -tile_n)), 16)
      if in_blocks else 4 * (tile_m + tile_n), 1024)
  releases_late: false
  # The sums take two registers each and, where x is narrow, its blocks' scales one for every two.
  raises: tile_narrow + (in_blocks and not streams_a) * tile_narrow // 4 + 32 > usual_registers
  suits_products: tile_narrow + (in_blocks and not streams_a) * tile_narrow // 4 + 32 <= raised_registers
constraints:
  - inputs == 'e4m3' or tile_narrow <= 32 or tile_narrow % 16 == 0
types: {PartialSum: f32 if inputs == 'e4m3' else i32}
constants: [tile_m, tile_n, stage_bytes]
