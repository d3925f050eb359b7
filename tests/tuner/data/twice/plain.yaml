family: plain
template: plain.cu
parameters:
  threads: [1, 2, 4, 8]
guards:
  - n % threads == 0
general: {threads: 1}
types: {Element: dtype}
steps:
  - {launch: twice, grid: n // threads, block: threads, arguments: [X, Y, n]}
