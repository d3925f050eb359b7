extends: ../gemm/streaming.yaml
template: streaming.cu
requires: arch == 90
parameters:
  streamed: [b]
  tile_k: [64, 128, 256, 512]
  prefetch_k: [0, 256]
  split_tail: [false, true]
derived:
  splits_tail: split_tail
  wide_packing: 2 if weights == 'int4' else 1
  wide_row_bytes: min(128, tile_k // wide_packing)
  stage_bytes: (tile_wide // wide_packing + 2 * tile_narrow) * tile_k
  releases_late: stage_bytes <= 48 * 1024
  suits_products: true
  raises: usual_registers - tile_narrow // 2 < 64
  # Beside its accumulators, a thread needs 56 registers, or 88 for parts of 64.
  other_registers: (raised_registers if raises else usual_registers) - tile_narrow // 2
  part_k: 64 if tile_k > 64 and other_registers >= 88 else 32
constraints:
  - other_registers >= 56
  - group == 0 or tile_k <= group * (4 if other_registers >= 96 else 2)
  - not split_tail or (raster == 'narrow' and cluster_k == blocks == 2 and split_k == 1)
  - not split_tail or (whole_z > 0 and 0 < tiles - 2 * whole_z * grid_x <= sm_count // 2 and not skinny)
constants: part_k
structs:
  Arguments: {whole_z: {u32: whole_z}}
