// Warp functions and block-wide votes. A warp has 32 lanes.
#pragma once

constexpr int warpSize = 32;

namespace tilesmith::host {

inline int lane() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
}

template <class T>
Exchange exchange_value(unsigned mask, T value) {
  static_assert(sizeof(T) <= 8, "a warp function takes at most 8 bytes");
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return exchange(mask, bits);
}

// What a lane that took no part gives is undefined. Here it is a NaN, so that using it shows.
template <class T>
T value_of(const Exchange& all, int source) {
  const unsigned long long bits = all.lanes >> source & 1 ? all.values[source] : ~0ULL;
  T value;
  __builtin_memcpy(static_cast<void*>(&value), &bits, sizeof value);
  return value;
}

template <class T, class Combine>
T reduce(unsigned mask, T value, Combine combine) {
  const Exchange all = exchange_value(mask, value);
  for (int other = 0; other < 32; ++other) {
    if (other != lane() && all.lanes >> other & 1) value = combine(value, value_of<T>(all, other));
  }
  return value;
}

}  // namespace tilesmith::host

inline void __syncwarp(unsigned mask = ~0U) { tilesmith::host::exchange(mask, 0); }

// The line tells apart the lanes that have taken different branches.
inline unsigned __activemask(int line = __builtin_LINE()) {
  return tilesmith::host::exchange(0, line).lanes;
}

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  using namespace tilesmith::host;
  return value_of<T>(exchange_value(mask, value), (lane() & -width) | (source & (width - 1)));
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const int own = tilesmith::host::lane();
  const int source = own - int(delta % 32);
  return __shfl_sync(mask, value, source >= (own & -width) ? source : own);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const int own = tilesmith::host::lane();
  const int source = own + int(delta % 32);
  return __shfl_sync(mask, value, source <= (own | (width - 1)) ? source : own);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = 32) {
  const int own = tilesmith::host::lane();
  const int source = own ^ (flipped & 31);
  return __shfl_sync(mask, value, source <= (own | (width - 1)) ? source : own);
}

#define TILESMITH_REDUCTION(name, result)                                         \
  template <class T>                                                              \
  T name(unsigned mask, T value) {                                                \
    return tilesmith::host::reduce(mask, value, [](T a, T b) { return result; }); \
  }
TILESMITH_REDUCTION(__reduce_add_sync, T(unsigned(a) + unsigned(b)))
TILESMITH_REDUCTION(__reduce_min_sync, min(a, b))
TILESMITH_REDUCTION(__reduce_max_sync, max(a, b))
TILESMITH_REDUCTION(__reduce_and_sync, (a & b))
TILESMITH_REDUCTION(__reduce_or_sync, a | b)
TILESMITH_REDUCTION(__reduce_xor_sync, a ^ b)
#undef TILESMITH_REDUCTION

inline unsigned __ballot_sync(unsigned mask, int holds) {
  return __reduce_or_sync(mask, unsigned(holds != 0) << tilesmith::host::lane());
}
inline int __any_sync(unsigned mask, int holds) { return __ballot_sync(mask, holds) != 0; }
inline int __all_sync(unsigned mask, int holds) { return !__any_sync(mask, !holds); }

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  const tilesmith::host::Exchange all = tilesmith::host::exchange_value(mask, value);
  unsigned same = 0;
  for (int other = 0; other < 32; ++other) {
    same |= unsigned(all.values[other] == all.values[tilesmith::host::lane()]) << other;
  }
  return same & all.lanes;
}

inline int __syncthreads_count(int holds) {
  static int count;
  __syncthreads();  // Others may not have read the last count yet.
  count = 0;
  __syncthreads();
  count += holds != 0;
  __syncthreads();
  return count;
}
inline int __syncthreads_or(int holds) { return __syncthreads_count(holds) != 0; }
inline int __syncthreads_and(int holds) { return !__syncthreads_or(!holds); }
