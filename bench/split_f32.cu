// An exported header's f32_split beside cuBLAS's SGEMM: their times, taken in turns, and their
// errors against DGEMM on several kinds of data. It fails if ours errs more, or disagrees about an
// infinity or a NaN.
//
//   tilesmith tune configs/gemm-f32-split.yaml && tilesmith export gemm -o gemm.hpp
//   nvcc -std=c++17 -O1 -arch=native -I . bench/split_f32.cu -lcublas -o split_f32 && ./split_f32
#include <cublas_v2.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <vector>

#include "device_array.cuh"

enum class Data { uniform, positive, scaled_outers, scaled_along_k, huge_by_tiny, not_finite };
constexpr const char* data_names[] = {"uniform",        "positive",     "scaled rows, columns",
                                      "scaled along k", "huge by tiny", "infinities, NaNs"};

__device__ float uniform(std::uint64_t seed) {
  std::uint64_t x = (seed + 1) * 0x9E3779B97F4A7C15;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return float(double(x >> 11) * 0x1p-52 - 1);
}

// Both operands have k along their rows. `side` is 1 for A and -1 for B.
__global__ void fill(float* narrow, double* wide, Size size, Data data, int side) {
  for (Size i = blockIdx.x * threads + threadIdx.x; i < size * size; i += blocks * threads) {
    float x = uniform(i + side * size * size);
    if (data == Data::positive) x = fabsf(x);
    if (data == Data::scaled_outers) x = ldexpf(x, 55 * uniform(i / size * side));
    if (data == Data::scaled_along_k) x = ldexpf(x, side * int(55 * uniform(i % size)));
    if (data == Data::huge_by_tiny) x = ldexpf(x, side > 0 ? 127 : -135);
    if (data == Data::not_finite && fabsf(x) < 0.1f / size) x = i % 4 == 0 ? NAN : x * INFINITY;
    wide[i] = narrow[i] = x;
  }
}

// Sums of squared errors, each relative to the norms of its row and column, and the number of
// elements that are not the same kind of value as SGEMM's.
struct Errors {
  double ours, vendor, mismatches;
};

__global__ void find_norms(const double* matrix, Size size, double* norms) {
  const Size row = blockIdx.x * threads + threadIdx.x;
  if (row >= size) return;
  double total = 0;
  for (Size i = 0; i < size; ++i) total += matrix[row * size + i] * matrix[row * size + i];
  norms[row] = sqrt(total);
}

__global__ void compare(const float* ours, const float* vendor, const double* exact,
                        const double* a_norms, const double* b_norms, Size size, Errors* errors) {
  Errors own{};
  for (Size i = blockIdx.x * threads + threadIdx.x; i < size * size; i += blocks * threads) {
    if (!isfinite(ours[i]) || !isfinite(vendor[i])) {
      own.mismatches += ours[i] != vendor[i] && !(isnan(ours[i]) && isnan(vendor[i]));
      continue;
    }
    const double scale = a_norms[i / size] * b_norms[i % size];
    own.ours += pow((ours[i] - exact[i]) / scale, 2);
    own.vendor += pow((vendor[i] - exact[i]) / scale, 2);
  }
  atomicAdd(&errors->ours, own.ours);
  atomicAdd(&errors->vendor, own.vendor);
  atomicAdd(&errors->mismatches, own.mismatches);
}

float time_ms(const std::function<void()>& call, int calls) {
  cudaEvent_t start, stop;
  cudaEventCreate(&start), cudaEventCreate(&stop);
  call();
  cudaEventRecord(start);
  for (int i = 0; i < calls; ++i) call();
  cudaEventRecord(stop);
  require(cudaEventSynchronize(stop), "running");
  float ms = 0;
  cudaEventElapsedTime(&ms, start, stop);
  cudaEventDestroy(start), cudaEventDestroy(stop);
  return ms / calls;
}

bool check(cublasHandle_t blas, int size) {
  const Size count = Size(size) * size;
  const gemm::Problem problem{size, size, size, gemm::Problem::Dtype::f32_split};
  std::size_t bytes = 0;
  require(gemm::workspace_size(problem, bytes), "sizing the workspace");
  DeviceArray<char> workspace(bytes);
  DeviceArray<float> a(count), b(count), ours(count), vendor(count);
  DeviceArray<double> wide_a(count), wide_b(count), exact(count), a_norms(size), b_norms(size);
  DeviceArray<Errors> errors(1);
  const auto run_ours = [&] {
    require(gemm::run(problem, a.data, b.data, ours.data, workspace.data, bytes), "our GEMM");
  };
  const auto run_vendor = [&] {
    const float one = 1, zero = 0;
    require(cublasSgemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, size, size, size, &one, b.data, size,
                        a.data, size, &zero, vendor.data, size),
            "SGEMM");
  };
  bool passes = true;
  for (int kind = 0; kind < int(std::size(data_names)); ++kind) {
    fill<<<blocks, threads>>>(a.data, wide_a.data, size, Data(kind), 1);
    fill<<<blocks, threads>>>(b.data, wide_b.data, size, Data(kind), -1);
    std::vector<float> our_ms, vendor_ms;
    for (int round = 0; round < (kind == 0 ? 9 : 1); ++round) {
      our_ms.push_back(time_ms(run_ours, kind == 0 ? 5 : 1));
      vendor_ms.push_back(time_ms(run_vendor, kind == 0 ? 5 : 1));
    }
    const double one = 1, zero = 0;
    require(cublasDgemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, size, size, size, &one, wide_b.data, size,
                        wide_a.data, size, &zero, exact.data, size),
            "DGEMM");
    find_norms<<<blocks, threads>>>(wide_a.data, size, a_norms.data);
    find_norms<<<blocks, threads>>>(wide_b.data, size, b_norms.data);
    cudaMemset(errors.data, 0, sizeof(Errors));
    compare<<<blocks, threads>>>(ours.data, vendor.data, exact.data, a_norms.data, b_norms.data,
                                 size, errors.data);
    Errors found;
    require(cudaMemcpy(&found, errors.data, sizeof found, cudaMemcpyDeviceToHost), "comparing");
    std::printf("%5d %-22s %9.3f %9.3f %6.2f %12.3f %10.0f\n", size, data_names[kind],
                median(our_ms), median(vendor_ms), median(vendor_ms) / median(our_ms),
                std::sqrt(found.ours / found.vendor), found.mismatches);
    passes = passes && found.ours <= found.vendor && found.mismatches == 0;
  }
  return passes;
}

int main() {
  cublasHandle_t blas;
  require(cublasCreate(&blas), "starting cuBLAS");
  std::puts(" size data                     ours_ms  sgemm_ms  ratio  error_ratio mismatches");
  bool passes = true;
  for (const int size : {1024, 2048, 4096, 8192}) passes = check(blas, size) && passes;
  return passes ? 0 : 1;
}
