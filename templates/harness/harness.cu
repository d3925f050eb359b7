// The tuner's own kernels: they make inputs, judge outputs and empty the cache. Each strides over
// its range, so any grid covers it.
#include "tilesmith/prelude.cuh"

using namespace tilesmith;

using Line = Vector<u64, 2>;

// Indices into runtime::element_types.
enum Type { E4M3, F16, BF16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64 };

struct Findings {
  u64 wrong;
  u64 index;  // Of one wrong element, whose values follow.
  double found;
  double expected;
  u64 digest;  // Of the outputs' bits.
};

__device__ i64 first_index() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ i64 stride() { return i64(gridDim.x) * blockDim.x; }

// SplitMix64's finaliser.
__device__ u64 scramble(u64 x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

// Calls `action` with `data` as a pointer to the type's elements.
template <class Action>
__device__ void as_type(int type, void* data, Action action) {
  switch (type) {
    case E4M3: return action(static_cast<e4m3*>(data));
    case F16: return action(static_cast<f16*>(data));
    case BF16: return action(static_cast<bf16*>(data));
    case F32: return action(static_cast<f32*>(data));
    case F64: return action(static_cast<f64*>(data));
    case I8: return action(static_cast<i8*>(data));
    case I16: return action(static_cast<i16*>(data));
    case I32: return action(static_cast<i32*>(data));
    case I64: return action(static_cast<i64*>(data));
    case U8: return action(static_cast<u8*>(data));
    case U16: return action(static_cast<u16*>(data));
    case U32: return action(static_cast<u32*>(data));
    default: return action(static_cast<u64*>(data));
  }
}

template <class T>
__device__ T rounded_like(const T*, double value) {
  return T(value);
}

extern "C" __global__ void fill(void* data, int type, i64 rows, i64 columns, i64 pitch,
                                int integers, double low, double high, u64 seed) {
  const u64 stream = scramble(seed + 0x9E3779B97F4A7C15);
  as_type(type, data, [&](auto* elements) {
    for (i64 i = first_index(); i < rows * columns; i += stride()) {
      const double unit = double(scramble(stream + i * 0x9E3779B97F4A7C15) >> 11) * 0x1p-53;
      const double value =
          integers ? low + floor(unit * (high - low + 1)) : low + unit * (high - low);
      elements[i / columns * pitch + i % columns] = rounded_like(elements, value);
    }
  });
}

// Puts each element back to its state before the run, so that `differ` can check all the rest.
extern "C" __global__ void compare(void* data, const void* before, const double* expected, int type,
                                   i64 rows, i64 columns, i64 pitch, int exact, double relative,
                                   double absolute, Findings* findings) {
  as_type(type, data, [&](auto* elements) {
    Findings own{};
    for (i64 i = first_index(); i < rows * columns; i += stride()) {
      const i64 at = i / columns * pitch + i % columns;
      const double found = elements[at];
      const double target = expected[i];
      // Each comparison is false for a NaN.
      const bool right = found == double(rounded_like(elements, target)) ||
                         (!exact && fabs(found - target) <= absolute + relative * fabs(target));
      if (!right && own.wrong++ == 0) own = {1, u64(i), found, target, own.digest};
      own.digest += scramble(bit_cast<u64>(found) + scramble(i));
      elements[at] = static_cast<decltype(elements)>(const_cast<void*>(before))[at];
    }
    if (own.digest != 0) atomicAdd(&findings->digest, own.digest);
    if (own.wrong > 0 && atomicAdd(&findings->wrong, own.wrong) == 0) {
      findings->index = own.index;
      findings->found = own.found;
      findings->expected = own.expected;
    }
  });
}

// Lowers `first` to the offset of the first byte that differs.
extern "C" __global__ void differ(const Line* a, const Line* b, i64 lines, u64* first) {
  for (i64 i = first_index(); i < lines; i += stride()) {
    const Line x = a[i];
    const Line y = b[i];
    if (x.at[0] == y.at[0] && x.at[1] == y.at[1]) continue;
    u64 offset = i * sizeof(Line);
    while (reinterpret_cast<const u8*>(a)[offset] == reinterpret_cast<const u8*>(b)[offset])
      ++offset;
    atomicMin(first, offset);
    return;
  }
}

// Reads and does nothing else: both the cache's eviction and a problem's memory floor.
extern "C" __global__ void read_only(const Line* data, i64 lines, u64* sink) {
  wait_for_earlier_launches();
  allow_next_launch();
  constexpr int in_flight = 8;
  u64 sum = 0;
  for (i64 i = first_index(); i < lines; i += in_flight * stride()) {
    Line loaded[in_flight] = {};
#pragma unroll
    for (int j = 0; j < in_flight; ++j) {
      if (i + j * stride() < lines) loaded[j] = data[i + j * stride()];
    }
#pragma unroll
    for (int j = 0; j < in_flight; ++j) sum += loaded[j].at[0] ^ loaded[j].at[1];
  }
  if (sum == 0x5EED5EED5EED5EED) *sink = sum;
}

// Inverts every bit, after letting an overlapping launch start and then dawdling. A kernel that
// touches its arguments before it has waited for this one sees them inverted.
extern "C" __global__ void invert_late(u64* data, i64 words, i64 delay_cycles) {
  allow_next_launch();
#ifdef __CUDA_ARCH__  // Launches overlap nowhere else.
  for (const i64 start = clock64(); clock64() - start < delay_cycles;) {
  }
#endif
  for (i64 i = first_index(); i < words; i += stride()) data[i] = ~data[i];
}
