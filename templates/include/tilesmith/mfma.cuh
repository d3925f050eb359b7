// One wave's matrix product on AMD's matrix cores (gfx90a and later): 16 x 16 sums, 16 deep in f16
// and bf16, and 4 deep in f32 and f64. With g = lane / 16 and t = lane % 16, a lane gives the g-th
// quarter of the depth of A's row t and of B's column t. Its four sums are in column t:
//
//   f64         rows g, g + 4, g + 8, g + 12
//   the others  rows 4g, 4g + 1, 4g + 2, 4g + 3
//
// On gfx90a, subnormal factors in f16 and bf16 count as zero.
#pragma once

namespace tilesmith {

inline constexpr int wave_size = 64;

template <class T>
inline constexpr int mfma_quarter = sizeof(T) == 2 ? 4 : 1;

template <class T>
using Quarter = Vector<T, mfma_quarter<T>>;

#ifndef TILESMITH_HOST

template <class T, class Sum>
__device__ inline void mfma(Vector<Sum, 4>& accumulators, Quarter<T> a, Quarter<T> b) {
  using Halves = _Float16 __attribute__((ext_vector_type(4)));
  using Shorts = short __attribute__((ext_vector_type(4)));
  using Four = Sum __attribute__((ext_vector_type(4)));
  Four four = bit_cast<Four>(accumulators);
  if constexpr (same_type<T, f16>) {
    four = __builtin_amdgcn_mfma_f32_16x16x16f16(bit_cast<Halves>(a), bit_cast<Halves>(b), four, 0,
                                                 0, 0);
  } else if constexpr (same_type<T, bf16>) {
    four = __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(bit_cast<Shorts>(a), bit_cast<Shorts>(b), four,
                                                     0, 0, 0);
  } else if constexpr (same_type<T, f32>) {
    four = __builtin_amdgcn_mfma_f32_16x16x4f32(a.at[0], b.at[0], four, 0, 0, 0);
  } else {
    four = __builtin_amdgcn_mfma_f64_16x16x4f64(a.at[0], b.at[0], four, 0, 0, 0);
  }
  accumulators = bit_cast<Vector<Sum, 4>>(four);
}

#else

template <class T>
T as_multiplied(T factor) {
#ifdef TILESMITH_EMULATES_gfx90a
  if (sizeof(T) == 2 && fabsf(factor) < (same_type<T, f16> ? 0x1p-14f : 0x1p-126f)) return T(0.0f);
#endif
  return factor;
}

// Emulated, with each element's lane and register as AMD's Matrix Instruction Calculator gives
// them. Lanes meet at barriers, so the whole block must make each call.
template <class T, class Sum>
void mfma(Vector<Sum, 4>& accumulators, Quarter<T> a, Quarter<T> b) {
  constexpr int quarter = mfma_quarter<T>;
  static Sum given[1024 / wave_size][2][wave_size][quarter];
  auto& [a_lanes, b_lanes] = given[threadIdx.x / wave_size];
  const int lane = threadIdx.x % wave_size;
  for (int e = 0; e < quarter; ++e) {
    a_lanes[lane][e] = as_multiplied(a.at[e]);
    b_lanes[lane][e] = as_multiplied(b.at[e]);
  }
  __syncthreads();
  for (int i = 0, j = lane % 16; i < 16; ++i) {
    if (lane != 16 * (same_type<T, f64> ? i % 4 : i / 4) + j) continue;
    for (int k = 0; k < 4 * quarter; ++k) {
      accumulators.at[same_type<T, f64> ? i / 4 : i % 4] +=
          a_lanes[16 * (k / quarter) + i][k % quarter] *
          b_lanes[16 * (k / quarter) + j][k % quarter];
    }
  }
  __syncthreads();
}

#endif

}  // namespace tilesmith
