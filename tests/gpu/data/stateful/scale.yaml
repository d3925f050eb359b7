name: scale
template: scale.cu
sizes: {n: 4096}
buffers:
  X: {type: f32, columns: n}
  gain: {type: f32, columns: 1}
  Y: {type: f32, columns: n, output: true}
parameters: {SPACE: [0, 1]}
steps:
  - {launch: hold, grid: 1, block: 1, arguments: [gain]}
  - when: SPACE == 0
    launch: scale
    grid: 1
    block: 32
    constant_memory: {held: {buffer: gain, count: 1}}
    arguments: [X, Y, n]
  - {when: SPACE == 1, launch: scale, grid: 1, block: 32, arguments: [X, Y, n]}
