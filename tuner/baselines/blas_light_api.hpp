// What cuBLASLt and hipBLASLt have in common, which is all but a prefix.
#pragma once

#include <array>
#include <cstdint>

namespace tilesmith {

template <std::size_t algorithm_words>
struct BlasSuggestion {
  std::array<std::uint64_t, algorithm_words> algorithm;
  std::size_t workspace_bytes;
  int status;
  float waves;
  std::array<int, 4> reserved;
};

}  // namespace tilesmith

#define TILESMITH_IMPORT_BLAS_LIGHT(prefix)                                                       \
  TILESMITH_IMPORT(create, prefix##Create, Handle*);                                              \
  TILESMITH_IMPORT(create_description, prefix##MatmulDescCreate, Handle*, ComputeType, DataType); \
  TILESMITH_IMPORT(set_description, prefix##MatmulDescSetAttribute, Handle, DescriptionAttribute, \
                   const void*, std::size_t);                                                     \
  TILESMITH_IMPORT(destroy_description, prefix##MatmulDescDestroy, Handle);                       \
  TILESMITH_IMPORT(create_layout, prefix##MatrixLayoutCreate, Handle*, DataType, std::uint64_t,   \
                   std::uint64_t, std::int64_t);                                                  \
  TILESMITH_IMPORT(destroy_layout, prefix##MatrixLayoutDestroy, Handle);                          \
  TILESMITH_IMPORT(create_preference, prefix##MatmulPreferenceCreate, Handle*);                   \
  TILESMITH_IMPORT(set_preference, prefix##MatmulPreferenceSetAttribute, Handle,                  \
                   PreferenceAttribute, const void*, std::size_t);                                \
  TILESMITH_IMPORT(destroy_preference, prefix##MatmulPreferenceDestroy, Handle);                  \
  TILESMITH_IMPORT(suggest, prefix##MatmulAlgoGetHeuristic, Handle, Handle, Handle, Handle,       \
                   Handle, Handle, Handle, int, Suggestion*, int*);                               \
  TILESMITH_IMPORT(matmul, prefix##Matmul, Handle, Handle, const void*, Address, Handle, Address, \
                   Handle, const void*, Address, Handle, Address, Handle, const void*, Address,   \
                   std::size_t, void*)
