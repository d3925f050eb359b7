// Any filter, image, pitch and alignment with one binary. A block takes the filter a patch at a
// time, and stages the pixels that its tile needs for that patch in shared memory. A thread owns a
// column of results, so a warp's accesses are contiguous with no need for vectors, and each pixel
// that it reads serves a whole column of the patch.
#include "window.cuh"

constexpr int threads = block_width * block_height;
constexpr int tile_height = block_height * thread_height;
constexpr int stage_height = tile_height + patch - 1;

struct Stage {
  float pixels[stage_height][block_width + patch - 1];
  float taps[patch][patch];
};

struct Image {
  const float* pixels;
  u32 pitch_bytes;
  int height, width;
};

// Fills `rows` x `columns` of the stage from `first_column` on, with the threads laid out `across`
// to a row. The image's (top, left) is the stage's corner.
template <int across>
__device__ void stage_pixels(Stage& stage, const Image& image, int top, int left, int rows,
                             int first_column, int columns) {
  constexpr int down = threads / across;
  constexpr int passes = ceil_div(stage_height, down);
  if (int(threadIdx.x % across) >= columns) return;
  const int column = first_column + threadIdx.x % across;
  const int first_row = threadIdx.x / across;
  const float* source = image.pixels + clamped(left + column, image.width);
  // Past `rows` the last row repeats, which is cheaper than a condition on each load.
  const int last_row = clamped(top + rows - 1, image.height);
  float pixels[passes];
#pragma unroll
  for (int pass = 0; pass < passes; ++pass) {
    const int y = min(max(top + first_row + pass * down, 0), last_row);
    pixels[pass] = *below(source, y, image.pitch_bytes);
  }
#pragma unroll
  for (int pass = 0; pass < passes; ++pass) {
    const int row = first_row + pass * down;
    if ((pass + 1) * down <= stage_height || row < stage_height)
      stage.pixels[row][column] = pixels[pass];
  }
}

// The patch's height is a constant here, so that its loads can all start at once. Padding it with
// zeros would not do: they would spread an infinite pixel beyond its windows.
template <int rows>
__device__ void add_patch(float (&accumulators)[thread_height], const Stage& stage, int y, int x,
                          int actual_rows, int columns) {
  if constexpr (rows > 1) {
    if (actual_rows < rows)
      return add_patch<rows - 1>(accumulators, stage, y, x, actual_rows, columns);
  }
#pragma unroll 1
  for (int j = 0; j < columns; ++j) {
    float pixels[thread_height + rows - 1];
#pragma unroll
    for (int i = 0; i < thread_height + rows - 1; ++i) pixels[i] = stage.pixels[y + i][x + j];
#pragma unroll
    for (int i = 0; i < rows; ++i) {
#pragma unroll
      for (int row = 0; row < thread_height; ++row)
        accumulators[row] += stage.taps[j][i] * pixels[row + i];
    }
  }
}

extern "C" __global__ void __launch_bounds__(threads)
    conv2d(const float* pixels, const float* filter, float* result, int height, int width,
           int filter_height, int filter_width, u32 image_pitch_bytes, u32 result_pitch_bytes) {
  __shared__ __align__(16) Stage stage;
  const Image image{pixels, image_pitch_bytes, height, width};
  const u32 tiles_across = ceil_div(width, block_width);
  const int top = blockIdx.x / tiles_across * tile_height;
  const int left = blockIdx.x % tiles_across * block_width;
  const int y = threadIdx.x / block_width * thread_height;
  const int x = threadIdx.x % block_width;

  float accumulators[thread_height] = {};
  for (int i = 0; i < filter_height; i += patch) {
    for (int j = 0; j < filter_width; j += patch) {
      const int rows = min(patch, filter_height - i);
      const int columns = min(patch, filter_width - j);
      const int stage_top = top - reach(filter_height) + i;
      const int stage_left = left - reach(filter_width) + j;
      const int stage_rows = tile_height + rows - 1;
      if (i + j > 0) __syncthreads();
      stage_pixels<block_width>(stage, image, stage_top, stage_left, stage_rows, 0, block_width);
      stage_pixels<patch>(stage, image, stage_top, stage_left, stage_rows, block_width,
                          columns - 1);
      for (int tap = threadIdx.x; tap < rows * patch; tap += threads) {
        const int row = tap / patch;
        const int column = tap % patch;
        if (column < columns)
          stage.taps[column][row] = filter[(i + row) * filter_width + j + column];
      }
      __syncthreads();
      add_patch<patch>(accumulators, stage, y, x, rows, columns);
    }
  }

  if (left + x >= width) return;
#pragma unroll
  for (int row = 0; row < thread_height; ++row) {
    if (top + y + row < height)
      *below(result + left + x, top + y + row, result_pitch_bytes) = accumulators[row];
  }
}
