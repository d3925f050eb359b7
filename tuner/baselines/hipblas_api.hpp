// The part of hipBLAS and hipBLASLt that the baseline needs, with the members of `Cublas`. The
// tests compare it with their headers.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/hip_driver.hpp"

namespace tilesmith {

using runtime::find_function;

struct Hipblas {
  using Handle = void*;
  using Address = runtime::Address;
  using Index = int;

  static constexpr const char* name = "hipBLAS";
  static constexpr bool light_serves_every_chip = false;

  enum DataType { real_f32 = 0, real_f64 = 1, real_f16 = 2, real_bf16 = 14 };
  enum ComputeType { compute_f32 = 2, compute_f64 = 7 };
  enum Transpose { as_stored = 111, transposed = 112 };
  enum DescriptionAttribute { transpose_a = 0, transpose_b = 1 };
  enum PreferenceAttribute { max_workspace_bytes = 1 };
  static constexpr int default_algorithm = 160;

  struct Suggestion {
    std::array<std::uint64_t, 3> algorithm;
    std::size_t workspace_bytes;
    int status;
    float waves;
    std::array<int, 4> reserved;
  };

  struct LightApi {
    void* const library = runtime::hip::open_rocm_library("libhipblaslt", {".1", ".0", ""});
    TILESMITH_IMPORT(create, hipblasLtCreate, Handle*);
    TILESMITH_IMPORT(create_description, hipblasLtMatmulDescCreate, Handle*, ComputeType, DataType);
    TILESMITH_IMPORT(set_description, hipblasLtMatmulDescSetAttribute, Handle, DescriptionAttribute,
                     const void*, std::size_t);
    TILESMITH_IMPORT(destroy_description, hipblasLtMatmulDescDestroy, Handle);
    TILESMITH_IMPORT(create_layout, hipblasLtMatrixLayoutCreate, Handle*, DataType, std::uint64_t,
                     std::uint64_t, std::int64_t);
    TILESMITH_IMPORT(destroy_layout, hipblasLtMatrixLayoutDestroy, Handle);
    TILESMITH_IMPORT(create_preference, hipblasLtMatmulPreferenceCreate, Handle*);
    TILESMITH_IMPORT(set_preference, hipblasLtMatmulPreferenceSetAttribute, Handle,
                     PreferenceAttribute, const void*, std::size_t);
    TILESMITH_IMPORT(destroy_preference, hipblasLtMatmulPreferenceDestroy, Handle);
    TILESMITH_IMPORT(suggest, hipblasLtMatmulAlgoGetHeuristic, Handle, Handle, Handle, Handle,
                     Handle, Handle, Handle, int, Suggestion*, int*);
    TILESMITH_IMPORT(matmul, hipblasLtMatmul, Handle, Handle, const void*, Address, Handle, Address,
                     Handle, const void*, Address, Handle, Address, Handle, const void*, Address,
                     std::size_t, void*);
  };

  using Gemm = int(Handle, Transpose, Transpose, Index, Index, Index, const void*, Address,
                   DataType, Index, Address, DataType, Index, const void*, Address, DataType, Index,
                   ComputeType, int);

  struct ClassicApi {
    void* const library = runtime::hip::open_rocm_library("libhipblas", {".3", ".2", ""});
    TILESMITH_IMPORT(create, hipblasCreate, Handle*);
    TILESMITH_IMPORT(set_stream, hipblasSetStream, Handle, void*);
    // In ROCm 6 the plain name takes other numbers for the types. ROCm 7 has only the plain name.
    Gemm* const gemm = find_function<Gemm>(library, dlsym(library, "hipblasGemmEx_v2") != nullptr
                                                        ? "hipblasGemmEx_v2"
                                                        : "hipblasGemmEx");
  };
};

}  // namespace tilesmith
