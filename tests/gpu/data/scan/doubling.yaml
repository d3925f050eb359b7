# Each pass adds the values to themselves, shifted twice as far as before. Passes go back and forth
# between two copies, each behind n zeros:  | zeros | even | zeros | odd |
family: doubling
template: doubling.cu
parameters:
  threads: [32, 64]
derived:
  passes: ceil(log2(max(n, 1)))
  blocks: ceil_div(n, threads)
scratch:
  copies: {type: f32, count: 4 * n}
steps:
  - {zero: copies, count: n}
  - {zero: copies, offset: 2 * n, count: n}
  - {launch: copy, grid: blocks, block: threads, arguments: [{buffer: copies, offset: n}, X, n]}
  - repeat: passes
    index: round
    steps:
      - launch: add
        grid: blocks
        block: threads
        arguments:
          - {buffer: copies, offset: 3 * n - round % 2 * 2 * n}
          - {buffer: copies, offset: n + round % 2 * 2 * n}
          - {buffer: copies, offset: n + round % 2 * 2 * n - 2 ** round}
          - n
  - when: passes % 2 == 0
    launch: copy
    grid: blocks
    block: threads
    arguments: [X, {buffer: copies, offset: n}, n]
  - when: passes % 2 == 1
    launch: copy
    grid: blocks
    block: threads
    arguments: [X, {buffer: copies, offset: 3 * n}, n]
