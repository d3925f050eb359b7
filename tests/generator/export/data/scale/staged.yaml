family: staged
template: staged.cu
parameters:
  width: [1, 2, 4]
  threads: [2, 8]
guards:
  - aligned(X, width * size_of(dtype)) and pitch % width == 0 and columns % width == 0
general: {width: 1, threads: 2}
constants: [width]
types: {T: dtype}
scratch:
  ones: {type: dtype, count: 1}
  sums: {type: dtype, count: rows * columns}
steps:
  - {zero: sums, count: rows * columns}
  - {launch: set_one, grid: 1, block: 1, arguments: [ones, rows, columns]}
  - repeat: rows
    index: row
    steps:
      - launch: add_row
        grid: ceil_div(columns // width, threads)
        block: threads
        constant_memory: {one: {buffer: ones, count: 1}}
        arguments: [{buffer: X, offset: row * pitch}, {buffer: sums, offset: row * columns}, ones,
                    rows, columns, row]
  - launch: finish
    when: rows > 0
    grid: [columns, rows]
    block: 1
    arguments: [{texture: sums, width: columns, height: rows, pitch: columns}, Y, rows, columns,
                factor]
