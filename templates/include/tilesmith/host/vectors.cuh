// CUDA's vector types, with its alignments, so that a misaligned one traps here too.
#pragma once

#define TILESMITH_VECTORS(name, T)                                   \
  struct name##1 {                                                   \
    T x;                                                             \
  };                                                                 \
  struct alignas(2 * sizeof(T)) name##2 {                            \
    T x, y;                                                          \
  };                                                                 \
  struct name##3 {                                                   \
    T x, y, z;                                                       \
  };                                                                 \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 {       \
    T x, y, z, w;                                                    \
  };                                                                 \
  inline name##1 make_##name##1(T x) { return {x}; }                 \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }         \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
TILESMITH_VECTORS(char, signed char)
TILESMITH_VECTORS(uchar, unsigned char)
TILESMITH_VECTORS(short, short)
TILESMITH_VECTORS(ushort, unsigned short)
TILESMITH_VECTORS(int, int)
TILESMITH_VECTORS(uint, unsigned)
TILESMITH_VECTORS(long, long)
TILESMITH_VECTORS(ulong, unsigned long)
TILESMITH_VECTORS(longlong, long long)
TILESMITH_VECTORS(ulonglong, unsigned long long)
TILESMITH_VECTORS(float, float)
TILESMITH_VECTORS(double, double)
#undef TILESMITH_VECTORS
