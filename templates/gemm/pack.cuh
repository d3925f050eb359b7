// Copies a matrix of 16-bit elements into rows that TMA can read. A block of 128 threads takes 2048
// elements of one row. It reads them one by one, since they may lie anywhere, and writes pairs.
#pragma once

extern "C" __global__ void __launch_bounds__(128)
    pack(const tilesmith::u16* source, tilesmith::u16* target, int columns,
         tilesmith::i64 source_pitch, tilesmith::i64 target_pitch) {
  using namespace tilesmith;
  const u32 blocks_in_row = ceil_div(columns, 2048);
  const i64 row = blockIdx.x / blocks_in_row;
  const int first = blockIdx.x % blocks_in_row * 2048 + threadIdx.x * 2;
  source += row * source_pitch;
  target += row * target_pitch;
  wait_for_earlier_launches();
  allow_next_launch();

  Vector<u16, 2> pairs[8] = {};
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int column = first + i / 2 * 256 + i % 2;
    if (column < columns) pairs[i / 2].at[i % 2] = source[column];
  }
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const int column = first + i * 256;
    if (column < columns) *reinterpret_cast<Vector<u16, 2>*>(target + column) = pairs[i];
  }
}
