family: direct
template: direct.cu
parameters:
  source: [texture, global]
guards:
  - source != 'texture' or (aligned(Image, 512) and pitch % (64 if backend == 'hip' else 8) == 0)
general: {source: global}
steps:
  - when: source == 'texture'
    launch: from_texture
    grid: ["ceil_div(width, 32)", height]
    block: 32
    constant_memory: {weights: {buffer: Weights, count: 3}}
    arguments: [{texture: Image, width: width, height: height, pitch: pitch}, Result, width]
  - when: source == 'global'
    launch: from_global
    grid: ["ceil_div(width, 32)", height]
    block: 32
    constant_memory: {weights: {buffer: Weights, count: 3}}
    arguments: [Image, pitch, Result, width]
