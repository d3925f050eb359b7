# The struct of call.cuh. A family that includes this derives `row_tiles`.
structs:
  Call:
    Q: Q
    K: K
    V: V
    lengths: lengths
    table: table
    O: O
    table_pitch: table_pitch
    key_stride: key_stride
    head_stride: head_stride
    page_stride: page_stride
    q_head_stride: q_head_stride
    q_query_stride: q_query_stride
    q_batch_stride: q_batch_stride
    keys: {i32: keys}
    heads: {i32: heads}
    queries: {i32: queries}
    group: {i32: group}
    rows: {i32: rows}
    row_tiles: {i32: row_tiles}
    scale: scale
