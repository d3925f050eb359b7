// What every template can use without including anything: the element types, conversions among
// them, words, and dynamic shared memory. cuda_fp16.h is avoided because it is slow to compile and
// absent from machines that have only NVRTC.
#pragma once

namespace tilesmith {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

// The value of a parameter such as memory_scheme: `if constexpr (memory_scheme == "shared")`.
struct Word {
  const char* text;

  __host__ __device__ constexpr Word(const char* word) : text(word) {}
  __host__ __device__ constexpr bool operator==(const char* other) const {
    int i = 0;
    while (text[i] != 0 && text[i] == other[i]) ++i;
    return text[i] == other[i];
  }
  __host__ __device__ constexpr bool operator!=(const char* other) const {
    return !(*this == other);
  }
};

template <class A, class B>
constexpr bool same_type = false;
template <class A>
constexpr bool same_type<A, A> = true;

template <class To, class From>
__device__ inline To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// The narrow types convert to and from float, rounding to the nearest even.
struct f16 {
  u16 bits;

  f16() = default;
#if defined(TILESMITH_HOST) || defined(__HIP__)
  __device__ explicit f16(float value) : bits(bit_cast<u16>(_Float16(value))) {}
  __device__ operator float() const { return bit_cast<_Float16>(bits); }
#else
  __device__ explicit f16(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
  __device__ operator float() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
#endif
};

struct bf16 {
  u16 bits;

  bf16() = default;
  __device__ explicit bf16(float value) {
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const u32 wide = bit_cast<u32>(value);
    bits = value != value ? 0x7FFF : (wide + 0x7FFF + (wide >> 16 & 1)) >> 16;
#endif
  }
  __device__ operator float() const { return bit_cast<float>(u32(bits) << 16); }
};

// Scaled by 2^-120, a float has e4m3's exponent bias and its subnormals. There is no infinity:
// magnitudes stop at 448.
struct e4m3 {
  u8 bits;

  e4m3() = default;
  __device__ explicit e4m3(float value) {
    const u32 wide = bit_cast<u32>(fminf(fabsf(value), 448.0f) * 0x1p-120f);
    const u32 magnitude = value != value ? 0x7F : (wide + 0x7FFFF + (wide >> 20 & 1)) >> 20;
    bits = (bit_cast<u32>(value) >> 24 & 0x80) | magnitude;
  }
  __device__ operator float() const {
    if ((bits & 0x7F) == 0x7F) return bit_cast<float>(0x7FC00000u);
    return bit_cast<float>(u32(bits & 0x80) << 24 | u32(bits & 0x7F) << 20) * 0x1p120f;
  }
};

// N elements that one instruction loads or stores.
template <class T, int N>
struct alignas(sizeof(T) * N) Vector {
  T at[N];

  __device__ Vector& operator+=(const Vector& other) {
#pragma unroll
    for (int i = 0; i < N; ++i) at[i] += other.at[i];
    return *this;
  }
};

template <class To, class From, int N>
__device__ inline Vector<To, N> convert(const Vector<From, N>& from) {
  if constexpr (same_type<To, From>) {
    return from;
  } else {
    Vector<To, N> to;
#pragma unroll
    for (int i = 0; i < N; ++i) to.at[i] = To(float(from.at[i]));
    return to;
  }
}

template <class T>
__host__ __device__ constexpr T ceil_div(T value, int divisor) {
  return (value + divisor - 1) / divisor;
}

// The block's `shared_bytes`, aligned to 1024 on the host and to at least 16 on a GPU.
template <class T>
__device__ inline T* dynamic_shared() {
#ifdef TILESMITH_HOST
  return reinterpret_cast<T*>(host::dynamic_shared_memory);
#else
  extern __shared__ __align__(1024) unsigned char dynamic_shared_memory[];
  return reinterpret_cast<T*>(dynamic_shared_memory);
#endif
}

// A kernel that is launched with `overlap` starts while the one before it still runs. It must call
// this before it touches any argument's memory.
__device__ inline void wait_for_earlier_launches() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Lets an overlapping launch start once every block has come this far.
__device__ inline void allow_next_launch() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

}  // namespace tilesmith
