// The rest of CUDA's built-ins for the host compiler. Only a source that does not compile with
// host_shim.cuh alone gets them.
#pragma once

#include <assert.h>
#include <stdio.h>

#include "tilesmith/host/atomics.cuh"
#include "tilesmith/host/math.cuh"
#include "tilesmith/host/vectors.cuh"
#include "tilesmith/host/warp.cuh"

// Empty, since libraries write __attribute__((__noinline__)).
#define __noinline__
#define __builtin_assume(condition) ((void)0)

inline void __threadfence_block() {}
inline void __threadfence_system() {}
inline void __trap() { __builtin_trap(); }

#define TILESMITH_LOAD(name) \
  template <class T>         \
  T name(const T* address) { \
    return *address;         \
  }
#define TILESMITH_STORE(name)                                   \
  template <class T>                                            \
  void name(T* address, tilesmith::host::NotDeduced<T> value) { \
    *address = value;                                           \
  }
TILESMITH_LOAD(__ldca)
TILESMITH_LOAD(__ldcg)
TILESMITH_LOAD(__ldcs)
TILESMITH_LOAD(__ldcv)
TILESMITH_LOAD(__ldlu)
TILESMITH_STORE(__stcg)
TILESMITH_STORE(__stcs)
TILESMITH_STORE(__stwb)
TILESMITH_STORE(__stwt)
#undef TILESMITH_LOAD
#undef TILESMITH_STORE
