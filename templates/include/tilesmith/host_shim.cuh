// CUDA's built-ins for the host compiler. Blocks run one after another, and a block's threads are
// fibers that take turns from one barrier to the next, so plain operations are already atomic.
#pragma once

#include <math.h>
#include <string.h>

#include "runtime/host_abi.hpp"

struct dim3 {
  unsigned x, y, z;
};

#pragma GCC visibility push(hidden)
extern dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace tilesmith::host {

// As much as the largest card has. Its address is fixed, so that a global can refer to it.
constexpr unsigned most_shared_bytes = 227 << 10;
extern unsigned char dynamic_shared_memory[];  // NOLINT(modernize-avoid-c-arrays)

struct Exchange {
  unsigned lanes;                    // Those that took part.
  const unsigned long long* values;  // By lane. Valid until this thread next waits.
};

// Waits for the lanes in `mask`. With no mask, it joins the lanes that come with the same value.
Exchange exchange(unsigned mask, unsigned long long value);

void barrier();
void run_grid(const runtime::host::LaunchRequest& request, void (*thread)(void*), void* state);
}  // namespace tilesmith::host
#pragma GCC visibility pop

// The rest is for kernels, not for the scheduler.
#ifdef TILESMITH_HOST

#if defined(__aarch64__) && !defined(__clang__) && __GNUC__ < 13
using _Float16 = __fp16;  // There g++ has only Arm's own name for it.
#endif

#define __global__
#define __device__
#define __host__
#define __constant__ __attribute__((visibility("default")))
#define __grid_constant__
#define __shared__ static
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

namespace tilesmith::host {
template <class T>
struct Identity {
  using Type = T;
};
template <class T>
using NotDeduced = typename Identity<T>::Type;
}  // namespace tilesmith::host

inline void __syncthreads() { tilesmith::host::barrier(); }
inline void __threadfence() {}

template <class T>
T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
T __ldg(const T* address) {
  return *address;
}
template <class T>
T atomicExch(T* address, tilesmith::host::NotDeduced<T> value) {
  const T old = *address;
  *address = value;
  return old;
}
template <class T>
T atomicAdd(T* address, tilesmith::host::NotDeduced<T> value) {
  return atomicExch(address, T(*address + value));
}
template <class T>
T atomicMin(T* address, tilesmith::host::NotDeduced<T> value) {
  return atomicExch(address, min(*address, value));
}
template <class T>
T atomicMax(T* address, tilesmith::host::NotDeduced<T> value) {
  return atomicExch(address, max(*address, value));
}

using cudaTextureObject_t = const tilesmith::runtime::host::TextureView*;

template <class T>
T tex2D(cudaTextureObject_t texture, float x, float y) {
  const long column = min(max(long(floorf(x)), 0L), texture->width - 1);
  const long row = min(max(long(floorf(y)), 0L), texture->height - 1);
  return reinterpret_cast<const T*>(texture->data + row * texture->pitch_bytes)[column];
}

namespace tilesmith::host {

// Takes the arguments one at a time, each as the type that the kernel declares.
template <class Call>
const char* bind(const runtime::host::LaunchRequest& request, unsigned index, Call call) {
  if (index != request.argument_count) return "the plan passes too many arguments";
  run_grid(
      request, [](void* state) { (*static_cast<Call*>(state))(); }, &call);
  return nullptr;
}

template <class First, class... Rest, class Call>
const char* bind(const runtime::host::LaunchRequest& request, unsigned index, Call call, First*,
                 Rest*... rest) {
  if (index == request.argument_count) return "the plan passes too few arguments";
  if (request.argument_bytes[index] != sizeof(First))
    return "an argument has the wrong size (sizes are long long, parameters int)";
  First value;
  __builtin_memcpy(&value, request.arguments[index], sizeof value);
  return bind(
      request, index + 1, [=](auto... later) { call(value, later...); }, rest...);
}

template <class... Parameters>
const char* launch(void (*kernel)(Parameters...), const runtime::host::LaunchRequest& request) {
  if (request.shared_bytes > most_shared_bytes) return "the launch needs too much shared memory";
  return bind(request, 0, kernel, static_cast<Parameters*>(nullptr)...);
}

}  // namespace tilesmith::host

#endif
