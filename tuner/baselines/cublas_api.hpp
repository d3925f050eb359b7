// The part of cuBLAS and cuBLASLt that the baseline needs. The tests compare it with their headers.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/shared_library.hpp"
#include "tuner/backend/cuda/cuda.hpp"

namespace tilesmith {

using runtime::find_function;

struct Cublas {
  using Handle = void*;
  using Index = std::int64_t;

  static constexpr const char* name = "cuBLAS";
  static constexpr bool light_serves_every_chip = true;

  enum DataType { real_f32 = 0, real_f64 = 1, real_f16 = 2, real_bf16 = 14 };
  enum ComputeType { compute_f32 = 68, compute_f64 = 70 };
  enum Transpose { as_stored = 0, transposed = 1 };
  enum DescriptionAttribute { transpose_a = 3, transpose_b = 4 };
  enum PreferenceAttribute { max_workspace_bytes = 1 };
  static constexpr int default_algorithm = -1;

  struct Suggestion {
    std::array<std::uint64_t, 8> algorithm;
    std::size_t workspace_bytes;
    int status;
    float waves;
    std::array<int, 4> reserved;
  };

  struct LightApi {
    void* const library = open_toolkit_library("libcublasLt");
    TILESMITH_IMPORT(create, cublasLtCreate, Handle*);
    TILESMITH_IMPORT(create_description, cublasLtMatmulDescCreate, Handle*, ComputeType, DataType);
    TILESMITH_IMPORT(set_description, cublasLtMatmulDescSetAttribute, Handle, DescriptionAttribute,
                     const void*, std::size_t);
    TILESMITH_IMPORT(destroy_description, cublasLtMatmulDescDestroy, Handle);
    TILESMITH_IMPORT(create_layout, cublasLtMatrixLayoutCreate, Handle*, DataType, std::uint64_t,
                     std::uint64_t, std::int64_t);
    TILESMITH_IMPORT(destroy_layout, cublasLtMatrixLayoutDestroy, Handle);
    TILESMITH_IMPORT(create_preference, cublasLtMatmulPreferenceCreate, Handle*);
    TILESMITH_IMPORT(set_preference, cublasLtMatmulPreferenceSetAttribute, Handle,
                     PreferenceAttribute, const void*, std::size_t);
    TILESMITH_IMPORT(destroy_preference, cublasLtMatmulPreferenceDestroy, Handle);
    TILESMITH_IMPORT(suggest, cublasLtMatmulAlgoGetHeuristic, Handle, Handle, Handle, Handle,
                     Handle, Handle, Handle, int, Suggestion*, int*);
    TILESMITH_IMPORT(matmul, cublasLtMatmul, Handle, Handle, const void*, Address, Handle, Address,
                     Handle, const void*, Address, Handle, Address, Handle, const void*, Address,
                     std::size_t, void*);
  };

  struct ClassicApi {
    void* const library = open_toolkit_library("libcublas");
    TILESMITH_IMPORT(create, cublasCreate_v2, Handle*);
    TILESMITH_IMPORT(set_stream, cublasSetStream_v2, Handle, void*);
    TILESMITH_IMPORT(set_workspace, cublasSetWorkspace_v2, Handle, Address, std::size_t);
    TILESMITH_IMPORT(gemm, cublasGemmEx_64, Handle, Transpose, Transpose, Index, Index, Index,
                     const void*, Address, DataType, Index, Address, DataType, Index, const void*,
                     Address, DataType, Index, ComputeType, int);
  };
};

}  // namespace tilesmith
