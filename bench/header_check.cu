// Checks an exported f16 GEMM header from the outside, as a user's program would use it. Each line
// of standard input is "m n k [stored_ms]". Every shape must match cuBLAS exactly on small
// integers, with aligned pointers and with unaligned ones. A shape with a stored time is also timed
// by the method of docs/measurement.md. bench/header_check builds and feeds this program.
#include <cublas_v2.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "device_array.cuh"

__global__ void fill(__half* data, Size count, bool integers, unsigned seed) {
  for (Size i = blockIdx.x * threads + threadIdx.x; i < count; i += blocks * threads) {
    std::uint64_t x = (i + seed * 0x1234567ULL) * 0x9E3779B97F4A7C15;
    x = (x ^ x >> 31) * 0xBF58476D1CE4E5B9 >> 40;
    data[i] = integers ? float(x % 5) - 2 : float(x) * 0x1p-23f - 1;
  }
}

__global__ void count_wrong(const __half* found, const float* expected, Size count,
                            unsigned* wrong) {
  for (Size i = blockIdx.x * threads + threadIdx.x; i < count; i += blocks * threads) {
    if (!(float(found[i]) == float(__half(expected[i])))) atomicAdd(wrong, 1);
  }
}

__global__ void evict(uint4* data, Size count) {
  for (Size i = blockIdx.x * threads + threadIdx.x; i < count; i += blocks * threads) {
    if (const uint4 line = data[i]; (line.x ^ line.y ^ line.z ^ line.w) == 0x5EED5EED)
      data[i].x = 0;
  }
}

// Copies of A, B and C, one after another, each `offset` elements past an aligned address.
class Operands {
 public:
  Operands(const gemm::Problem& problem, Size copies, Size offset, bool integers)
      : problem_(problem),
        offset_(offset),
        memory_(copies * stride()),
        workspace_(workspace_bytes()) {
    require(cudaMemset(memory_.data, 0xFF, copies * stride() * sizeof(__half)), "poisoning");
    for (Size copy = 0; copy < copies; ++copy) {
      fill<<<blocks, threads>>>(a(copy), problem.m * problem.k, integers, 1);
      fill<<<blocks, threads>>>(b(copy), problem.k * problem.n, integers, 2);
    }
    require(cudaDeviceSynchronize(), "filling");
  }

  __half* a(Size copy) const { return memory_.data + copy * stride() + offset_; }
  __half* b(Size copy) const { return a(copy) + padded(problem_.m * problem_.k); }
  __half* c(Size copy) const { return b(copy) + padded(problem_.k * problem_.n); }

  void run(Size copy, cudaStream_t stream) const {
    require(
        gemm::run(problem_, a(copy), b(copy), c(copy), workspace_.data, workspace_bytes(), stream),
        "run");
  }

 private:
  static Size padded(Size count) { return (count / 2048 + 2) * 2048; }
  Size stride() const {
    const auto& p = problem_;
    return padded(p.m * p.k) + padded(p.k * p.n) + padded(p.m * p.n);
  }

  std::size_t workspace_bytes() const {
    std::size_t bytes = 0;
    require(gemm::workspace_size(problem_, bytes, offset_ == 0 ? 256 : 2), "workspace_size");
    return bytes;
  }

  gemm::Problem problem_;
  Size offset_;
  DeviceArray<__half> memory_;
  DeviceArray<char> workspace_;
};

// The wrong elements with aligned pointers and with unaligned ones, added up.
unsigned wrong_elements(const gemm::Problem& p, cublasHandle_t cublas) {
  const DeviceArray<float> expected(p.m * p.n);
  const DeviceArray<unsigned> counter(1);
  require(cudaMemset(counter.data, 0, sizeof(unsigned)), "zeroing");
  for (const Size offset : {0, 1}) {
    const Operands operands(p, 1, offset, true);
    const float one = 1;
    const float zero = 0;
    if (offset == 0) {
      require(cublasGemmEx_64(cublas, CUBLAS_OP_T, CUBLAS_OP_N, p.n, p.m, p.k, &one, operands.b(0),
                              CUDA_R_16F, p.k, operands.a(0), CUDA_R_16F, p.k, &zero, expected.data,
                              CUDA_R_32F, p.n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
              "cuBLAS");
    }
    operands.run(0, nullptr);
    count_wrong<<<blocks, threads>>>(operands.c(0), expected.data, p.m * p.n, counter.data);
    require(cudaDeviceSynchronize(), "running");
  }
  unsigned wrong = 0;
  require(cudaMemcpy(&wrong, counter.data, sizeof wrong, cudaMemcpyDeviceToHost), "copying");
  return wrong;
}

double median_ms(const gemm::Problem& p, double stored_ms, cudaStream_t stream) {
  int cache_bytes = 0;
  require(cudaDeviceGetAttribute(&cache_bytes, cudaDevAttrL2CacheSize, 0), "querying");
  const Size calls = std::min<Size>(256, std::ceil(1 / stored_ms));
  const Size copies = std::min(calls, cache_bytes / (p.m * p.k + p.k * p.n + p.m * p.n) + 1);
  const Operands operands(p, copies, 0, false);
  const DeviceArray<__half> filler(cache_bytes);
  fill<<<blocks, threads, 0, stream>>>(filler.data, cache_bytes, false, 3);
  // As in the tuner, a plain call comes before the graph: see docs/export.md.
  operands.run(0, stream);

  cudaEvent_t start, stop;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "capturing");
  evict<<<blocks, threads, 0, stream>>>(reinterpret_cast<uint4*>(filler.data), cache_bytes / 8);
  cudaEventRecordWithFlags(start, stream, cudaEventRecordExternal);
  for (Size call = 0; call < calls; ++call) operands.run(call % copies, stream);
  cudaEventRecordWithFlags(stop, stream, cudaEventRecordExternal);
  require(cudaStreamEndCapture(stream, &graph), "capturing");
  require(cudaGraphInstantiate(&executable, graph), "instantiating");

  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  std::vector<float> samples(21);
  for (float& ms : samples) {
    cudaGraphLaunch(executable, stream);
    require(cudaStreamSynchronize(stream), "replaying");
    cudaEventElapsedTime(&ms, start, stop);
  }
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2] / calls;
}

int main() {
  cublasHandle_t cublas;
  cudaStream_t stream;
  require(cublasCreate(&cublas), "starting cuBLAS");
  require(cudaStreamCreate(&stream), "creating a stream");
  struct Shape {
    gemm::Problem problem;
    double stored_ms = 0;
    double ms = 0;
  };
  std::vector<Shape> shapes;
  for (std::string line; std::getline(std::cin, line);) {
    auto& [p, stored_ms, ms] = shapes.emplace_back();
    std::istringstream(line) >> p.m >> p.n >> p.k >> stored_ms;
    // All the timing comes first: checking a large shape leaves the card slowed for a while.
    if (stored_ms > 0 && stored_ms < 0.1) ms = median_ms(p, stored_ms, stream);
  }
  bool all_right = true;
  for (const auto& [p, stored_ms, ms] : shapes) {
    const unsigned wrong = wrong_elements(p, cublas);
    all_right = all_right && wrong == 0;
    std::printf("%6ld %6ld %6ld  %u wrong", p.m, p.n, p.k, wrong);
    if (ms > 0) {
      std::printf("  %.3f us, stored %.3f us, %+.1f%%", ms * 1000, stored_ms * 1000,
                  100 * (ms / stored_ms - 1));
    }
    std::printf("\n");
  }
  return all_right ? 0 : 1;
}
