# All-pairs shortest paths, in place. D[i][j] comes as the weight of the edge from i to j, and leaves
# as the length of the shortest path. Elements lie between 0 and 1073741823, which stands for no edge
# and no path, and the diagonal is 0.
name: apsp
sizes: [V]
attributes:
  bits: [16, 32]  # The narrowest distances that a kernel may try. The result is the same.
arguments:
  pitch: {type: i64, default: V}
derived:
  pivot_group: 128  # Of the reference.
requires:
  - pitch >= V
buffers:
  D: {type: i32, rows: V, columns: V, pitch: pitch, input: true, output: true}
flops: 2.0 * V * V * V  # A relaxation is an addition and a minimum.
bytes: 8.0 * V * V

# Large enough that the pivots hide behind the other tiles, and as ragged as the problem.
screening: {V: V if V < 10000 else 6144 - -V % 128}

reference:
  template: reference.cu
  constants: [pivot_group]
  scratch:
    rows: {type: i32, count: pivot_group * V}
    columns: {type: i32, count: pivot_group * V}
  steps:
    - {launch: widen, grid: V, block: 64, arguments: [D, expected_D, V, pitch]}
    - repeat: V
      index: k
      steps:
        - launch: note_pivot
          grid: ["ceil_div(V, 64)", 2]
          block: 64
          arguments: [expected_D, rows, columns, V, k]
        - launch: apply_pivots
          when: (k + 1) % pivot_group == 0 or k + 1 == V
          grid: ["ceil_div(V, 128)", "ceil_div(V, 64)"]
          block: [32, 8]
          arguments: [expected_D, rows, columns, V, {i32: k % pivot_group + 1}]

ceiling:
  template: ceiling.cu
  derived:
    packed: bits == 16 and arch in [90, 100, 103]
    threads: 1 if backend == 'host' else 512
    rounds: 4096
  constants: [packed, rounds]
  scratch:
    sink: {type: u32, count: sm_count * threads}
  steps:
    - {launch: ceiling, grid: sm_count, block: threads, arguments: [sink, {u32: 3}, {u32: 1000}]}
  flops: 2.0 * sm_count * threads * rounds * 256 * (2 if packed else 1)

# graphs.cu says what each graph is for.
checks:
  - name: random graph
    prepare:
      template: graphs.cu
      steps: [{launch: random_graph, grid: V, block: 64, arguments: [D, V, pitch, seed]}]
    tolerance: exact
  - name: maze
    prepare:
      template: graphs.cu
      steps: [{launch: maze, grid: V, block: 64, arguments: [D, V, pitch, seed]}]
    tolerance: exact
  - name: heavy chain
    prepare:
      template: graphs.cu
      steps: [{launch: heavy_chain, grid: V, block: 64, arguments: [D, V, pitch, seed]}]
    tolerance: exact
  - name: huge edge
    prepare:
      template: graphs.cu
      steps: [{launch: huge_edges, grid: V, block: 64, arguments: [D, V, pitch, seed]}]
    tolerance: exact

awkward_calls:
  - {V: 0}
  - {V: 2}
  - {V: 67, pitch: 70, offsets: {D: 1}}
  - {V: 128, offsets: {D: 4}}
  - {V: 131, offsets: {D: 3}}
  # Several rounds, so that panels are reused: in aligned rows with padding, and in odd ones.
  - {V: "min(V, 1280) // 4 * 4 + 12", pitch: V + 8}
  - {V: "min(V, 1280) // 2 * 2 + 5", offsets: {D: 1}}

families: [blocked.yaml, portable.yaml]
