// A program that knows of no tuner. nvcc builds it for a GPU, and a C++ compiler for the fake
// driver. It runs the kernels that its arguments name, and prints a hash of each one's results.
#include <cuda.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <vector>

#ifdef __CUDACC__
#include "on_gpu.cuh"
#else
#include "on_fake.hpp"
#endif
#include "kernels.cu"

namespace {

std::string api = "runtime";

void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  std::printf("error %d\n", result);
  std::exit(3);
}

template <class T>
T* allocate(int count) {
  CUdeviceptr address = 0;
  check(cuMemAlloc(&address, count * sizeof(T)));
  return reinterpret_cast<T*>(address);
}

template <class T, class Formula>
T* fill(T* target, int count, Formula formula) {
  std::vector<T> values;
  for (int i = 0; i < count; ++i) values.push_back(formula(i));
  check(cuMemcpyHtoD(CUdeviceptr(target), values.data(), count * sizeof(T)));
  return target;
}

float wave(int i) { return static_cast<float>(i * 37 % 101) / 8 + 0.3f; }
float* waves(int count) { return fill(allocate<float>(count), count, wave); }

template <class T>
void show(const T* results, int count) {
  std::string bytes(count * sizeof(T), 0);
  check(cuCtxSynchronize());
  check(cuMemcpyDtoH(bytes.data(), CUdeviceptr(results), bytes.size()));
  std::printf("%zx\n", std::hash<std::string>()(bytes));
}

template <class... Parameters>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block,
            std::common_type_t<Parameters>... values) {
  void* arguments[]{&values...};
  if (api == "runtime") return launch_by_runtime(kernel, grid, block, arguments);
  const CUfunction function = function_of(kernel);
  const auto call = [&](auto entry, CUstream stream, auto... rest) {
    check(entry(function, grid.x, grid.y, 1, block.x, block.y, 1, 0, stream, rest...));
  };
  const CUlaunchConfig config{grid.x, grid.y, 1, block.x, block.y, 1, 0, nullptr, nullptr, 0};
  if (api == "ex") check(cuLaunchKernelEx(&config, function, arguments, nullptr));
  if (api == "cooperative") call(cuLaunchCooperativeKernel, nullptr, arguments);
  if (api == "ptsz") call(cuLaunchKernel_ptsz, nullptr, arguments, nullptr);
  if (api == "extra") {
    alignas(16) char packed[256];
    std::size_t size = 0;
    ((size = (size + alignof(Parameters) - 1) / alignof(Parameters) * alignof(Parameters),
      std::memcpy(packed + size, &values, sizeof values), size += sizeof values),
     ...);
    void* extra[]{CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_BUFFER_POINTER, packed,
                  CU_LAUNCH_PARAM_END};
    call(cuLaunchKernel, nullptr, nullptr, extra);
  }
  if (api == "graph") {
    CUstream stream = nullptr;
    CUgraph graph = nullptr;
    check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    call(cuLaunchKernel, stream, arguments, nullptr);
    check(cuStreamEndCapture(stream, &graph));
  }
}

void run_smooth() {
  const int width = 45;
  const int height = 40;
  float* now = waves(width * height);
  float* next = waves(width * height);
  for (int step = 0; step < 3; ++step) {
    launch(smooth<1>, {3, 3}, dim3(TILE_X, TILE_Y), now, next, width, height);
    std::swap(now, next);
  }
  show(now, width * height);
}

void run_clamp() {
  float* const out = fill(allocate<float>(300), 300, [](int) { return 0.0f; });
  launch(clamp, 3, 128, {5, {4.5, false}, {1, -3}, waves(300), nullptr, 300}, out, -INFINITY);
  show(out, 300);
}

void run_convolve() {
  set_variable(taps, {0.25f, 2, -0.5f});
  set_variable(filters::gain, 3);
  float* const both = waves(1000);
  launch(filters::convolve, 5, THREADS, both + 1, both + 500, 300);
  show(both, 1000);
}

// Its arrays lie in one large allocation, as a framework's do.
void run_multiply() {
  constexpr int rows = 200;
  constexpr int slot = 8192;
  char* const pool = fill(allocate<char>(256 * slot), 256 * slot, [](int) { return char(-1); });
  const auto place = [&](auto type, int index, int count, auto formula) {
    return fill(reinterpret_cast<decltype(type)*>(pool + index * slot), count, formula);
  };
  double* const y = place(0.0, 8, rows, wave);
  launch(multiply, 4, 64, rows, place(0, 1, rows + 1, [](int i) { return 3 * i - i % 2; }),
         place(0, 2, 3 * rows, [](int i) { return i * 7 % rows; }), place(0.0, 3, 3 * rows, wave),
         place(0.0, 4, rows, wave), y);
  show(y, rows);
}

void run_count() {
  int* const numbers = fill(allocate<int>(64), 64, [](int i) { return i; });
  launch(count, 1, 64, numbers);
  show(numbers, 64);
}

void run_gather() {
  float* const row = waves(4);
  float* const firsts = waves(2);
  launch(gather, 1, 2, fill(allocate<float*>(2), 2, [&](int i) { return row + i + 1; }), firsts);
  show(firsts, 2);
}

template <class T>
T* filled(int count, T value) {
  return fill(allocate<T>(count), count, [=](int) { return value; });
}

void run_add() {
  float* const sum = filled(256, 0.0f);
  launch(add, 4, 64, filled(256, 1.0f), filled(256, 2.0f), sum, 256);
  show(sum, 256);
}

void run_keep() {
  int* const length = filled(1, 0);
  launch(keep, 5, 64, waves(300), filled(300, 0), length, 300);
  show(length, 1);
}

void run_total() { launch(total, 5, 64, waves(300), filled(1, 0.0f), 300); }

void run_spread() {
  float* const now = fill(allocate<float>(256), 256, [](int i) { return i == 70 ? 8.0f : 0.0f; });
  launch(spread, 4, 64, now, filled(256, 0.0f));
}

void run_threads() {
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) threads.emplace_back([] { start_cuda(), run_clamp(); });
  for (std::thread& each : threads) each.join();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> runs{
      {"smooth", run_smooth}, {"clamp", run_clamp},    {"convolve", run_convolve},
      {"count", run_count},   {"gather", run_gather},  {"multiply", run_multiply},
      {"add", run_add},       {"keep", run_keep},      {"total", run_total},
      {"spread", run_spread}, {"threads", run_threads}};
  start_cuda();
  for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc)) {
    runs.count(word) > 0 ? runs.at(word)() : void(api = word);
  }
}
