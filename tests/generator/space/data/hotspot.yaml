# The tuning space of Rodinia's hotspot stencil, as the CAFF benchmarks state it: 22,200,000
# combinations, of which 349,853 are valid. Only the space is real.
family: hotspot
template: ../../export/data/scale/reference.cu
parameters:
  block_x: [1, 2, 4, 8, 16, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448, 480,
            512, 544, 576, 608, 640, 672, 704, 736, 768, 800, 832, 864, 896, 928, 960, 992, 1024]
  block_y: [1, 2, 4, 8, 16, 32]
  block_z: [1]
  tile_x: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
  tile_y: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
  time_steps: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
  most_time_steps: [10]
  unroll: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
  power_is_shared: [0, 1]
  blocks_per_sm: [0, 1, 2, 3, 4]
  most_threads: [1024]
  block_shared_bytes: [49152]
  sm_shared_bytes: [102400]
derived:
  shared: >-
    (block_x * tile_x + time_steps * 2) * (block_y * tile_y + time_steps * 2)
    * (2 + power_is_shared) * 4
constraints:
  - block_x * block_y >= 32
  - time_steps % unroll == 0
  - block_x * block_y <= most_threads
  - shared <= block_shared_bytes
  - blocks_per_sm == 0 or shared * blocks_per_sm <= sm_shared_bytes
steps:
  - {launch: reference, grid: 1, block: [block_x, block_y, block_z]}
traits: [tile_x, tile_y, time_steps, most_time_steps, unroll, power_is_shared, blocks_per_sm]
