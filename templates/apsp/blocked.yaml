family: blocked
template: blocked.cu
parameters:
  block_size: [64, 128, 256]  # Vertices along a tile, and pivots in a round.
  thread_m: [4, 8, 16]  # Each thread holds thread_m rows of thread_n words.
  thread_n: [4, 8, 16]
  resident_blocks: [1, 2, 3, 4, 6, 8]
  load_amount: [1, 2, 4]  # Words in one access to the matrix.
  memory_scheme: [global, shared, async]  # How the panels reach the registers.
  tile_k: [16, 32]  # Pivots in a stage.
  stages: [2, 3]
  unroll: [2, 4, 8]  # Pivots in the inner loop.
  split_adds: [0, 3, 4, 5]  # Of 8 additions, those that the multiplier does.
derived:
  # Only these cards relax two distances in one instruction. PTX may run on others, and is known by
  # having no more shared memory than the smallest of them. The host imitates it, for tests.
  has_dpx: arch in [90, 100, 103] and max_shared_bytes > 99 * 1024
  narrow: bits == 16 and (has_dpx or backend == 'host')
  row_words: block_size // 2 if narrow else block_size
  threads: (block_size // thread_m) * (row_words // thread_n)
  registers: 65536 // (threads * resident_blocks)
  lines: 2 if memory_scheme == 'global' else stages * tile_k
  tiles: ceil_div(V, block_size)
  packs: narrow and V >= 128
  row_grid: min(V, 8 * sm_count)
  # What a narrow variant falls back on is not tuned, and takes any pitch.
  wide_size: 128 if narrow else block_size
  wide_m: 8 if narrow else thread_m
  wide_n: 8 if narrow else thread_n
  wide_load_amount: 1 if narrow else load_amount
  wide_blocks: 2 if narrow else resident_blocks
  wide_tiles: ceil_div(V, wide_size)
  wide_counters: 33 + wide_tiles * (wide_tiles + 1)
  narrow_counters: 33 + tiles * (tiles + 1) if packs else 0
constraints:
  - 64 <= threads <= 512
  # Room for the tile and two pivots' lines, without much to spare.
  - 1 <= registers / (thread_m * thread_n + 2 * (thread_m + thread_n) + 24) <= 1.7
  - thread_m * thread_n <= 128
  - not narrow or 2 * load_amount <= thread_m
  - memory_scheme != 'async' or arch >= 80
  - memory_scheme == 'async' or stages == 2
  - memory_scheme != 'global' or tile_k == 16
  - backend != 'cuda' or resident_blocks * 4 * lines * (block_size + row_words) <= max_shared_bytes
  - backend == 'cuda' or (split_adds in [0, 4] and unroll == 2)
  # On a large graph, small tiles would be bound by their loads.
  - V < 4000 or (block_size >= 128 and thread_m * thread_n >= 32)
guards:
  - narrow or (aligned(D, 4 * load_amount) and pitch % load_amount == 0 and V % load_amount == 0)
  - max(tiles, wide_tiles) < 1600  # Tickets have 32 bits.
general:
  {block_size: 128, thread_m: 8, thread_n: 8, resident_blocks: 2, load_amount: 1,
   memory_scheme: shared, tile_k: 16, stages: 2, unroll: 2, split_adds: 0}
constants: [narrow, block_size, thread_m, thread_n, resident_blocks, load_amount, memory_scheme,
            tile_k, stages, unroll, split_adds, wide_size, wide_m, wide_n, wide_load_amount,
            wide_blocks]
scratch:
  panels:
    type: u32
    count: 2 * max(tiles * block_size * (block_size + row_words), wide_tiles * 2 * wide_size ** 2)
  # The evidence, then the queue of each kernel.
  state: {type: u32, count: 32 + wide_counters + narrow_counters}
steps:
  - {zero: state, count: 32 + wide_counters + narrow_counters}
  - launch: survey
    when: packs
    grid: row_grid
    block: 256
    arguments: [D, {u32: pitch}, {i32: V}, state]
  - launch: pack
    when: packs
    grid: row_grid
    block: 256
    arguments: [D, {u32: pitch}, {i32: V}, state]
  - launch: solve_narrow
    when: packs
    grid: min(tiles ** 2, sm_count * resident_blocks)
    block: threads
    shared_bytes: 4 * lines * (block_size + row_words)
    arguments: [D, {u32: pitch}, {i32: V}, panels, {buffer: state, offset: 32 + wide_counters},
                {u32: 1}, state]
  - launch: unpack
    when: packs
    grid: row_grid
    block: 256
    arguments: [D, {u32: pitch}, {i32: V}, state]
  - launch: solve_wide
    grid: min(wide_tiles ** 2, sm_count * wide_blocks)
    block: (wide_size // wide_m) * (wide_size // wide_n)
    shared_bytes: 4 * lines * 2 * wide_size
    arguments: [D, {u32: pitch}, {i32: V}, panels, {buffer: state, offset: 32}, {u32: 1},
                {u64: state if packs else 0}]
