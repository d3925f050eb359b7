// What turns gemm's families into linear's: the way from sums to elements of y. This comes before
// gemm's output.cuh, which calls it, so here its Output is a template's `Call`.
#pragma once

#define TILESMITH_FUSED

namespace tilesmith {

constexpr int sums_in_element = gated ? 2 : 1;

__device__ inline float times_sigmoid(float x, float of) {
#ifdef __CUDA_ARCH__
  // Half the instructions of __expf and __fdividef, which take care of subnormals.
  float power, inverse;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(-1.44269504f * of));
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(1 + power));
  return x * inverse;
#else
  return x / (1 + __expf(-of));
#endif
}

__device__ inline float activated(float x) {
  if constexpr (activation == "relu") return x < 0 ? 0.0f : x;  // Unlike fmaxf, this keeps a NaN.
  if constexpr (activation == "gelu") return 0.5f * x * (1 + erff(0.70710678f * x));
  // (1 + tanh(u)) / 2 is the sigmoid of 2u.
  if constexpr (activation == "gelu_tanh") {
    return times_sigmoid(x, x * (1.59576912f + 0.07135481f * x * x));
  }
  if constexpr (activation == "silu") return times_sigmoid(x, x);
  return x;
}

__device__ inline float biased(float sum, YElement bias) {
  return has_bias ? sum + float(bias) : sum;
}

// Of an element inside y.
template <class Call>
__device__ float completed(float value, YElement residual, const Call& call, i64 row, i64 column) {
  return ::epilogue(has_residual ? value + float(residual) : value, call, row, column);
}

template <int N>
__device__ bool is_one_access(const YElement* start, i64 length) {
  return length >= N && reinterpret_cast<u64>(start) % sizeof(Vector<YElement, N>) == 0;
}

// Up to N elements, of the `length` that are left in their row.
template <int N>
__device__ Vector<YElement, N> load_run(const YElement* start, i64 length) {
  if (is_one_access<N>(start, length)) return *reinterpret_cast<const Vector<YElement, N>*>(start);
  Vector<YElement, N> run{};
#pragma unroll
  for (int i = 0; i < N; ++i) {
    if (i < length) run.at[i] = start[i];
  }
  return run;
}

// Stores what comes of N sums of one row, from a column that N divides. Any alignment will do.
template <class Call, int N>
__device__ void finish_fused(const Call& call, i64 row, i64 column, const Vector<float, N>& sums) {
  static_assert(N % sums_in_element == 0, "a gate and its value must be in one thread");
  constexpr int elements = N / sums_in_element;
  const i64 first = column / sums_in_element;
  const i64 length = call.n / sums_in_element - first;
  Vector<YElement, N> bias{};
  Vector<YElement, elements> run{};
  if constexpr (has_bias) bias = load_run<N>(call.bias + column, call.n - column);
  if constexpr (has_residual) {
    run = load_run<elements>(call.residual + row * call.ldr + first, length);
  }
#pragma unroll
  for (int i = 0; i < elements; ++i) {
    const int at = i * sums_in_element;
    float value = activated(biased(sums.at[at], bias.at[at]));
    if constexpr (gated) value *= biased(sums.at[at + 1], bias.at[at + 1]);
    run.at[i] = YElement(completed(value, run.at[i], call, row, first + (i < length ? i : 0)));
  }
  YElement* target = call.C + row * call.ldc + first;
  if (is_one_access<elements>(target, length)) {
    *reinterpret_cast<Vector<YElement, elements>*>(target) = run;
    return;
  }
#pragma unroll
  for (int i = 0; i < elements; ++i) {
    if (i < length) target[i] = run.at[i];
  }
}

}  // namespace tilesmith

#if __CUDA_ARCH__ >= 900 || defined(TILESMITH_HOST)
#include "strip.cuh"
#endif
