// CUDA's mathematical functions that <math.h> lacks. The fast ones are exact here. glibc declares
// some of these names too, as noexcept.
#pragma once

namespace tilesmith::host {

template <class To, class From>
To same_bits(From from) {
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

// As on a GPU, a NaN becomes 0, and what is out of range becomes the nearest that is in it.
template <class To>
To saturated(double whole) {
  constexpr double least = To(-1) < 0 ? -0x1p31 : 0;
  return whole != whole ? 0 : To(fmin(fmax(whole, least), least + 0x1p32 - 1));
}

}  // namespace tilesmith::host

// For operands of two types.
template <class A, class B>
auto min(A a, B b) -> decltype(a + b) {
  return min(decltype(a + b)(a), decltype(a + b)(b));
}
template <class A, class B>
auto max(A a, B b) -> decltype(a + b) {
  return max(decltype(a + b)(a), decltype(a + b)(b));
}
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }

inline float rsqrtf(float x) noexcept { return float(1 / sqrt(double(x))); }
inline double rsqrt(double x) noexcept { return 1 / sqrt(x); }
inline float rsqrt(float x) { return rsqrtf(x); }
inline float rcbrtf(float x) { return 1 / cbrtf(x); }
inline float sinpif(float x) noexcept { return float(sin(M_PI * fmod(x, 2.0))); }
inline float cospif(float x) noexcept { return float(cos(M_PI * fmod(x, 2.0))); }
inline double sinpi(double x) noexcept { return sin(M_PI * fmod(x, 2.0)); }
inline double cospi(double x) noexcept { return cos(M_PI * fmod(x, 2.0)); }
inline void sincospif(float x, float* sine, float* cosine) {
  *sine = sinpif(x);
  *cosine = cospif(x);
}
inline float normcdff(float x) { return erfcf(-x * float(M_SQRT1_2)) / 2; }
inline float fdividef(float x, float y) { return x / y; }

inline float __expf(float x) noexcept { return expf(x); }
inline float __exp10f(float x) noexcept { return exp10f(x); }
inline float __logf(float x) noexcept { return logf(x); }
inline float __log2f(float x) noexcept { return log2f(x); }
inline float __log10f(float x) noexcept { return log10f(x); }
inline float __sinf(float x) noexcept { return sinf(x); }
inline float __cosf(float x) noexcept { return cosf(x); }
inline float __tanf(float x) noexcept { return tanf(x); }
inline float __powf(float x, float y) noexcept { return powf(x, y); }
inline void __sincosf(float x, float* sine, float* cosine) noexcept { sincosf(x, sine, cosine); }
inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

inline float __fadd_rn(float x, float y) { return x + y; }
inline float __fsub_rn(float x, float y) { return x - y; }
inline float __fdiv_rn(float x, float y) { return x / y; }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline double __dadd_rn(double x, double y) { return x + y; }
inline double __dsub_rn(double x, double y) { return x - y; }
inline double __ddiv_rn(double x, double y) { return x / y; }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }
inline double __drcp_rn(double x) { return 1 / x; }
inline double __dsqrt_rn(double x) { return sqrt(x); }

// Not inlined, since these must not be fused with an addition.
[[gnu::noinline]] inline float __fmul_rn(float x, float y) { return x * y; }
[[gnu::noinline]] inline double __dmul_rn(double x, double y) { return x * y; }

#define TILESMITH_ROUNDING(mode, to_whole)                                                        \
  inline int __float2int_##mode(float x) { return tilesmith::host::saturated<int>(to_whole(x)); } \
  inline int __double2int_##mode(double x) {                                                      \
    return tilesmith::host::saturated<int>(to_whole(x));                                          \
  }                                                                                               \
  inline unsigned __float2uint_##mode(float x) {                                                  \
    return tilesmith::host::saturated<unsigned>(to_whole(x));                                     \
  }
TILESMITH_ROUNDING(rn, rint)
TILESMITH_ROUNDING(rz, trunc)
TILESMITH_ROUNDING(rd, floor)
TILESMITH_ROUNDING(ru, ceil)
#undef TILESMITH_ROUNDING
inline float __int2float_rn(int x) { return float(x); }
inline float __uint2float_rn(unsigned x) { return float(x); }
inline float __double2float_rn(double x) { return float(x); }

inline int __float_as_int(float x) { return tilesmith::host::same_bits<int>(x); }
inline unsigned __float_as_uint(float x) { return tilesmith::host::same_bits<unsigned>(x); }
inline float __int_as_float(int x) { return tilesmith::host::same_bits<float>(x); }
inline float __uint_as_float(unsigned x) { return tilesmith::host::same_bits<float>(x); }
inline long long __double_as_longlong(double x) { return tilesmith::host::same_bits<long long>(x); }
inline double __longlong_as_double(long long x) { return tilesmith::host::same_bits<double>(x); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed = reversed << 1 | (x >> bit & 1);
  return reversed;
}
inline int __mulhi(int x, int y) { return int(1LL * x * y >> 32); }
inline unsigned __umulhi(unsigned x, unsigned y) { return unsigned(1ULL * x * y >> 32); }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return static_cast<unsigned long long>(__uint128_t(x) * y >> 64);
}
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xFFFFFF) * (y & 0xFFFFFF); }
inline int __mul24(int x, int y) {
  return int(1LL * (int(unsigned(x) << 8) >> 8) * (int(unsigned(y) << 8) >> 8));
}
inline unsigned __sad(int x, int y, unsigned z) { return z + unsigned(max(x, y)) - min(x, y); }
inline unsigned __usad(unsigned x, unsigned y, unsigned z) { return z + max(x, y) - min(x, y); }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return unsigned((1ULL * high << 32 | low) << shift % 32 >> 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return unsigned((1ULL * high << 32 | low) >> shift % 32);
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) {
    result |= unsigned((1ULL * high << 32 | low) >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
  }
  return result;
}
