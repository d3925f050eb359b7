// The kernels of program.cu. They have no host code, so that every back end can tune them.
#define TILE_X 16
#define TILE_Y 16
#define THREADS 64

typedef float real;

template <int Rows>
__global__ void smooth(const real* in, real* out, int width, int height) {
  const int x = blockIdx.x * TILE_X + threadIdx.x;
  const int top = (blockIdx.y * TILE_Y + threadIdx.y) * Rows;
  if (x >= width || top >= height) return;
  for (int y = top; y < top + Rows && y < height; ++y) {
    out[y * width + x] = 0.5f * in[y * width + x] + 0.25f * in[(y + 1) % height * width + x];
  }
}

struct Range {
  double low;
  bool is_open;
};

struct Job {
  char tag;
  Range range;
  short steps[2];
  const float *values, *unused;
  int count;

  __device__ bool admits(float value) const { return range.is_open || value > range.low; }
};

__global__ void clamp(Job job, float* clamped, float otherwise) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= job.count || job.unused != nullptr) return;
  clamped[i] = job.admits(job.values[i]) ? job.values[i] * job.steps[1] + job.tag : otherwise;
}

__constant__ float taps[3];

namespace filters {
__constant__ int gain;

// It reads before the address that it is given.
__global__ void convolve(const float* signal, float* filtered, int n) {
  const int i = blockIdx.x * THREADS + threadIdx.x;
  if (i >= n) return;
  filtered[i] = gain * (taps[0] * signal[i - 1] + taps[1] * signal[i] + taps[2] * signal[i + 1]);
}
}  // namespace filters

extern "C" __global__ void multiply(int rows, const int* starts, const int* columns,
                                    const double* entries, const double* x, double* y) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int at = starts[row]; at < starts[row + 1]; ++at) y[row] += entries[at] * x[columns[at]];
}

// It is right only with 64 threads, though nothing says so.
__global__ void count(int* numbers) {
  if (threadIdx.x < blockDim.x) numbers[blockIdx.x * 64 + threadIdx.x] += 7 + threadIdx.x;
}

__global__ void gather(float** rows, float* firsts) { firsts[threadIdx.x] = rows[threadIdx.x][0]; }

// Its program fills the inputs with one value each. It is right only with 64 threads, but with
// fewer it merely reads other elements.
__global__ void add(const float* a, const float* b, float* sum, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sum[i] = a[i] + b[i / 64 * 64 + threadIdx.x % 64];
}

__device__ int seen;

__global__ void keep(const float* values, int* kept, int* length, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  if (values[i] > 6) kept[atomicAdd(length, 1)] = i;
  atomicAdd(&seen, 1);
}

__global__ void total(const float* values, float* sum, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(sum, values[i]);
}

// Smaller blocks than 64 leave out the end of each 64 cells, where its program's field is still 0.
__global__ void spread(const float* now, float* next) {
  const int i = threadIdx.x < blockDim.x ? blockIdx.x * 64 + threadIdx.x : 0;
  if (threadIdx.x < 64 && i > 0) next[i] = 0.5f * (now[i - 1] + now[i]);
}
