# Traits that keep a header from sending a winner the calls that suit it much worse than the tuned one,
# and the terms of a portfolio's costs.
#
# Most shapes take as long as the busiest multiprocessor needs to load its tiles. So a family that
# includes this has `tile_m` and `tile_n`, and derives that multiprocessor's `tiles_each`, their
# `depth`, how many `waits` for memory nothing hides, and `rows_asked`: those of a tile's rows and
# columns that a block loads itself, and does not get by multicast.
derived:
  # Other costs count as the elements that a multiprocessor of an H200 could load meanwhile.
  launch_load: 50000.0
  wait_load: 10000.0
  product_load: 1 / 85
  load: >-
    launch_load + wait_load * (waits - 1)
    + 1.0 * tiles_each * depth * max(tile_m + tile_n, product_load * tile_m * tile_n)
  # The least for each k, which square tiles, the memory or the products set. It is all in squares,
  # since not every compiler has a constexpr square root.
  share: 1.0 * m * n / sm_count
  least: max(4 * share, (1.6 * (m + n) / sm_count) ** 2, (product_load * share) ** 2)
  excess: load ** 2 / (launch_load ** 2 + least * k * k)
  # Falling an eighth further behind counts like a size that is four times off.
  misfit: 100 * min(max(excess, 0.8), 64) ** 6
  # Rows take copies of 16 bytes, or of 4, or must pass through registers.
  row_bits: (lda * size_of(a_type)) | (ldb * size_of(b_type))
  row_alignment: 128 if row_bits % 16 == 0 else 16 if row_bits % 4 == 0 else 1
  total_depth: tiles_each * depth
  all_depth: k * ceil_div(m, tile_m) * ceil_div(n, tile_n)
  # Rows that start within a line of the cache, or even within a sector, take more requests.
  straddling: >-
    0 if row_bits % 128 == 0 else 1 if row_bits % 64 == 0 else 2 if row_bits % 32 == 0 else 3
cost_terms:
  - waits
  - second_pass
  - (slices > 1) * slices * m * n
  - tiles_each * (tile_m * tile_n)
  - (ldc % 8 != 0) * m * n
  - (ldc % 16 != 0) * m * n
  # What the busiest multiprocessor loads and multiplies, unless the memory hides that.
  - total_depth * (tile_m + tile_n)
  - total_depth * (tile_m * tile_n)
  - tiles_each * straddling * rows_asked
  - >-
    max(total_depth * max((1 + 0.4 * straddling) * rows_asked, max(tile_m + tile_n, tile_m * tile_n / 60)),
        (k * (m + n) + m * n) / 30)
  # What all of them draw from the cache.
  - all_depth * rows_asked
  - all_depth * straddling * rows_asked
  # Rows past the edge of a matrix are slower to load than real ones.
  - total_depth * (tile_m - m / ceil_div(m, tile_m) + (tile_n - n / ceil_div(n, tile_n)))
