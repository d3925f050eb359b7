// What calls through an exported f16 GEMM header cost the host, beyond the driver's launches.
// bench/host_cost builds and runs it.
//
// Each figure is the median over batches, in the thread's CPU time. An empty problem launches
// nothing, so it shows what a repeat costs. The same calls as repeats are taken off the others.
#include <cuda.h>

#include <cmath>
#include <cstdio>
#include <ctime>
#include <random>
#include <vector>

#include "device_array.cuh"

namespace {

constexpr int batches = 101;
constexpr int calls = 32;  // In a batch: too few to fill the driver's queue.
constexpr int largest_log2 = 13;
constexpr std::size_t buffer_bytes = (std::size_t{2} << 2 * largest_log2) + 256 * batches * calls;

double now_us() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return 1e6 * static_cast<double>(time.tv_sec) + 1e-3 * static_cast<double>(time.tv_nsec);
}

// For one of `count` calls, which start on an idle card.
template <class Call>
double mean_us(const Call& call, int count = calls) {
  require(cuCtxSynchronize(), "running");
  const double start = now_us();
  for (int i = 0; i < count; ++i) call(i);
  return (now_us() - start) / count;
}

template <class Batch>
double median_of(const Batch& batch) {
  std::vector<double> samples;
  for (int i = 0; i < batches; ++i) samples.push_back(batch(i));
  return median(samples);
}

char* allocate(std::size_t bytes) {
  CUdeviceptr address = 0;
  require(cuMemAlloc(&address, bytes + 1), "allocating");
  require(cuMemsetD8(address, 0, bytes), "zeroing");
  return reinterpret_cast<char*>(address);
}

// Sizes are uniform in their logarithms, and multiples of `unit`.
std::vector<gemm::Problem> fresh_shapes(std::int64_t unit) {
  static std::mt19937 random(std::random_device{}());
  const auto size = [&](double least_log2) {
    const double power = std::uniform_real_distribution<>(least_log2, largest_log2)(random);
    return static_cast<std::int64_t>(std::exp2(power)) / unit * unit;
  };
  std::vector<gemm::Problem> shapes;
  for (int i = 0; i < calls; ++i) shapes.push_back({size(3), size(7), size(7)});
  return shapes;
}

std::size_t size_of(const gemm::Problem& problem) {
  std::size_t bytes = 0;
  require(gemm::workspace_size(problem, bytes), "workspace_size");
  return bytes;
}

struct Operands {
  std::size_t bytes;
  char* a = allocate(buffer_bytes);
  char* b = allocate(buffer_bytes);
  char* c = allocate(buffer_bytes);
  char* workspace = allocate(bytes);

  void run(const gemm::Problem& problem, int place = 0) const {
    const int offset = 256 * place;
    require(gemm::run(problem, a + offset, b + offset, c + offset, workspace, bytes), "run");
  }
};

void report(const char* what, double us) { std::printf("%-36s %10.2f us\n", what, us); }

}  // namespace

int main() {
  const gemm::Problem empty{0, 0, 0};
  double start = now_us();
  size_of(empty);
  report("the first call", now_us() - start);
  start = now_us();
  require(gemm::preload(), "preload");
  report("preload", now_us() - start);
  start = now_us();
  constexpr std::int64_t largest = 1 << largest_log2;
  std::size_t bound = 0;
  require(gemm::workspace_bound(empty, {largest, largest, largest}, bound), "workspace_bound");
  report("workspace_bound", now_us() - start);
  const Operands operands{bound};

  const double repeat =
      median_of([&](int) { return mean_us([&](int) { operands.run(empty); }, 1000); });
  report("a repeated call", repeat);
  report("workspace_size, a known shape", median_of([](int) {
           return mean_us([](int) { size_of({64, 4096, 4096}); }, 1000);
         }));
  report("workspace_size, a new shape", median_of([](int) {
           const auto shapes = fresh_shapes(8);
           return mean_us([&](int i) { size_of(shapes[i]); });
         }));
  for (const std::int64_t m : {16, 2048}) {
    const gemm::Problem shape{m, 4096, 1024};
    const double extra = median_of([&](int batch) {
      const double moved = mean_us([&](int i) { operands.run(shape, batch * calls + i); });
      operands.run(shape);
      return moved - mean_us([&](int) { operands.run(shape); });
    });
    report(m == 16 ? "new pointers, skinny" : "new pointers, large", repeat + extra);
  }
  for (const std::int64_t unit : {8, 1}) {
    const double extra = median_of([&](int) {
      const auto shapes = fresh_shapes(unit);
      const double first = mean_us([&](int i) { operands.run(shapes[i]); });
      return first - mean_us([&](int i) { operands.run(shapes[i]); });
    });
    report(unit == 1 ? "a new shape, with odd sizes" : "a new shape", repeat + extra);
  }
}
