// For the host alone. Each launch adds a line to the file that $LAUNCH_LOG names.
#include <stdio.h>
#include <stdlib.h>

using tilesmith::i64;

__constant__ T one;

static void note(const char* kernel, i64 rows, i64 columns, double first, double second) {
  if (threadIdx.x != 0 || blockIdx.x != 0 || blockIdx.y != 0) return;
  const char* path = getenv("LAUNCH_LOG");
  if (path == nullptr) return;
  FILE* log = fopen(path, "a");
  fprintf(log, "%lldx%lld %s<%d> grid %u,%u block %u: %g %g\n", rows, columns, kernel, width,
          gridDim.x, gridDim.y, blockDim.x, first, second);
  fclose(log);
}

extern "C" __global__ void set_one(T* ones, i64 rows, i64 columns) {
  note("set_one", rows, columns, 0, 0);
  *ones = 1;
}

extern "C" __global__ void add_row(const T* x, T* sums, const T* ones, i64 rows, i64 columns,
                                   int row) {
  note("add_row", rows, columns, row, sums - ones);
  const i64 first = (blockIdx.x * blockDim.x + threadIdx.x) * width;
  if (first >= columns) return;
  const auto loaded = *reinterpret_cast<const tilesmith::Vector<T, width>*>(x + first);
  for (int i = 0; i < width; ++i) sums[first + i] += one * loaded.at[i];
}

extern "C" __global__ void finish(cudaTextureObject_t sums, T* Y, i64 rows, i64 columns,
                                  float factor) {
  note("finish", rows, columns, factor, 0);
  Y[blockIdx.y * columns + blockIdx.x] = factor * tex2D<T>(sums, blockIdx.x, blockIdx.y);
}
