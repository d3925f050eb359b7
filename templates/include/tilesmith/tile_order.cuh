// An order of tiles in which those that run together share operands in the L2 cache: down a band of
// `group` rows, then across it, and back along the next band.
//
//    0  2  4  6
//    1  3  5  7
//   14 12 10  8
//   15 13 11  9
#pragma once

namespace tilesmith {

struct TileIndex {
  int row, column;
};

__device__ inline TileIndex banded_tile(u32 index, u32 rows, u32 columns, u32 group) {
  group = min(group, rows);
  const u32 band = index / (group * columns);
  const u32 within = index % (group * columns);
  const u32 height = min(group, rows - band * group);
  const u32 column = within / height;
  return {int(band * group + within % height), int(band % 2 == 0 ? column : columns - 1 - column)};
}

}  // namespace tilesmith
