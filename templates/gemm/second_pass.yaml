# The partial sums of output.cuh, and the launch that adds them up. A family that includes this
# derives `slices`, and `second_pass`: whether it leaves them to this launch.
derived:
  sharers: 1 if m * n > 2 ** 18 else min(slices, 16)  # Threads for each four sums.
scratch:
  partials: {type: sum_type, count: "slices * m * round_up(n, 4) if slices > 1 else 0"}
structs:
  tilesmith::Output:
    C: C
    partials: partials  # [slice][m][n rounded up to 4]
    m: m
    n: n
    ldc: ldc
    alpha: {sum_type: alpha}
    beta: {sum_type: beta}
    slices: {i32: slices}
steps:
  - launch: reduce
    when: second_pass
    grid: ceil_div(m * ceil_div(n, 4), 256 // sharers)
    block: [256 // sharers, sharers]
    overlap: arch >= 90
    arguments: [{struct: tilesmith::Output}]
