// Multiplies matrices with a header from `tilesmith export gemm -o gemm.hpp`, and checks the
// result. The header needs an f32 winner. scripts/quickstart tunes one, and builds this program
// with
//
//   c++ -std=c++17 -I FOLDER_OF_THE_HEADER examples/gemm.cpp -l:libcuda.so.1
//
// or, for an AMD GPU, with -lamdhip64.
#include "gemm.hpp"

#include <cstdio>
#include <cstdlib>

namespace gemm = tilesmith::gemm;

// Memory that both the kernel and this program can read, and that lasts until the program ends.
#if TILESMITH_GEMM_ON_HOST
void* allocate(std::size_t bytes) { return std::aligned_alloc(256, (bytes / 256 + 1) * 256); }
bool wait_for_device() { return true; }
#elif TILESMITH_GEMM_ON_HIP
extern "C" int hipMallocManaged(void** address, std::size_t bytes, unsigned flags);
extern "C" int hipDeviceSynchronize();

void* allocate(std::size_t bytes) {
  void* address = nullptr;
  return hipMallocManaged(&address, bytes + 1, 1) == 0 ? address : nullptr;
}
bool wait_for_device() { return hipDeviceSynchronize() == 0; }
#else
// These are declared here only so that the example builds without the CUDA toolkit. Pointers from
// cudaMalloc, and the runtime's streams, work just as well.
extern "C" int cuMemAllocManaged(void** address, std::size_t bytes, unsigned flags);
extern "C" int cuCtxSynchronize();

void* allocate(std::size_t bytes) {
  void* address = nullptr;
  return cuMemAllocManaged(&address, bytes + 1, 1) == 0 ? address : nullptr;
}
bool wait_for_device() { return cuCtxSynchronize() == 0; }
#endif

void require(bool holds, const char* otherwise) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", otherwise);
  std::exit(1);
}

void require(gemm::Status status) { require(status == gemm::Status::ok, gemm::last_error()); }

// Small integers, so that every sum is exact.
float* make_matrix(int elements) {
  auto* matrix = static_cast<float*>(allocate(elements * sizeof(float)));
  require(matrix != nullptr, "out of memory");
  for (int i = 0; i < elements; ++i) matrix[i] = static_cast<float>(i * 7 % 11 - 5);
  return matrix;
}

void multiply(int m, int n, int k) {
  gemm::Problem problem;  // Unless it says otherwise, A is row-major and B is column-major.
  problem.m = m;
  problem.n = n;
  problem.k = k;
  problem.dtype = gemm::Problem::Dtype::f32;

  std::size_t workspace_bytes = 0;
  require(gemm::workspace_size(problem, workspace_bytes));
  const float* a = make_matrix(m * k);
  const float* b = make_matrix(k * n);
  float* c = make_matrix(m * n);
  require(gemm::run(problem, a, b, c, allocate(workspace_bytes), workspace_bytes));
  require(wait_for_device(), "the kernel failed");

  for (int row = 0; row < m; ++row) {
    for (int column = 0; column < n; ++column) {
      float sum = 0;
      for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[column * k + i];
      require(c[row * n + column] == sum, "the result is wrong");
    }
  }
  gemm::Choice choice;
  require(gemm::choose(problem, choice));
  std::printf("%d x %d x %d is right, with the %s kernel for %s\n", m, n, k,
              choice.match == gemm::Match::general ? "general" : "winning", choice.tuned_for);
}

int main() {
  multiply(128, 128, 128);
  multiply(16, 32, 4096);
  multiply(67, 45, 131);  // Never tuned.
}
