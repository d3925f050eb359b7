// The atomics that host_shim.cuh lacks. Threads take turns, so plain operations will do.
#pragma once

#define TILESMITH_ATOMIC(name, result)                       \
  template <class T>                                         \
  T name(T* address, tilesmith::host::NotDeduced<T> value) { \
    const T old = *address;                                  \
    *address = (result);                                     \
    return old;                                              \
  }
TILESMITH_ATOMIC(atomicSub, old - value)
TILESMITH_ATOMIC(atomicAnd, (old & value))
TILESMITH_ATOMIC(atomicOr, old | value)
TILESMITH_ATOMIC(atomicXor, old ^ value)
TILESMITH_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
TILESMITH_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
TILESMITH_ATOMIC(atomicAdd_block, old + value)
TILESMITH_ATOMIC(atomicAdd_system, old + value)
#undef TILESMITH_ATOMIC

template <class T>
T atomicCAS(T* address, tilesmith::host::NotDeduced<T> expected,
            tilesmith::host::NotDeduced<T> value) {
  return *address == expected ? atomicExch(address, value) : *address;
}
