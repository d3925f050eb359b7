// libhipblas and libhipblaslt, for f16. The second is the faster, unless $FAKE_ROCM_DECLINES makes
// it suggest nothing.
#define HIPBLAS_V2
#include <hipblas/hipblas.h>
#include <hipblaslt/hipblaslt.h>

#include <cstdlib>

#include "fake_rocm.hpp"

namespace {

constexpr hipblasStatus_t success = HIPBLAS_STATUS_SUCCESS;

struct Layout {
  long rows, columns, pitch;
};

struct Description {
  hipblasOperation_t a = HIPBLAS_OP_N, b = HIPBLAS_OP_N;
};

hipStream_t classic_stream = nullptr;

// Column-major.
hipblasStatus_t multiply(hipStream_t stream, Description how, long m, long n, long k,
                         const void* alpha, const void* a, long lda, const void* b, long ldb,
                         const void* beta, void* c, long ldc) {
  const auto at = [](const void* matrix, hipblasOperation_t operation, long i, long j, long pitch) {
    const auto* elements = static_cast<const _Float16*>(matrix);
    return float(operation == HIPBLAS_OP_T ? elements[i * pitch + j] : elements[j * pitch + i]);
  };
  const float scale = *static_cast<const float*>(alpha);
  const float keep = *static_cast<const float*>(beta);
  static_cast<void>(enqueue(stream, 102, [=] {
    for (long i = 0; i < m; ++i) {
      for (long j = 0; j < n; ++j) {
        float sum = 0;
        for (long z = 0; z < k; ++z) sum += at(a, how.a, i, z, lda) * at(b, how.b, z, j, ldb);
        _Float16& result = static_cast<_Float16*>(c)[j * ldc + i];
        result = _Float16(scale * sum + (keep == 0 ? 0 : keep * float(result)));
      }
    }
  }));
  return success;
}

template <class Handle, class Object>
hipblasStatus_t give(Handle* handle, Object* object, bool valid = true) {
  *handle = reinterpret_cast<Handle>(object);
  return valid ? success : HIPBLAS_STATUS_NOT_SUPPORTED;
}

}  // namespace

hipblasStatus_t hipblasCreate(hipblasHandle_t* handle) { return give(handle, &classic_stream); }

hipblasStatus_t hipblasSetStream(hipblasHandle_t, hipStream_t stream) {
  return give(&classic_stream, stream);
}

hipblasStatus_t hipblasGemmEx(hipblasHandle_t, hipblasOperation_t how_a, hipblasOperation_t how_b,
                              int m, int n, int k, const void* alpha, const void* a,
                              hipDataType a_type, int lda, const void* b, hipDataType b_type,
                              int ldb, const void* beta, void* c, hipDataType c_type, int ldc,
                              hipblasComputeType_t compute, hipblasGemmAlgo_t algorithm) {
  if (a_type != HIP_R_16F || b_type != a_type || c_type != a_type ||
      compute != HIPBLAS_COMPUTE_32F || algorithm != HIPBLAS_GEMM_DEFAULT) {
    return HIPBLAS_STATUS_NOT_SUPPORTED;
  }
  static_cast<void>(enqueue(classic_stream, 51, [] {}));
  return multiply(classic_stream, {how_a, how_b}, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

hipblasStatus_t hipblasLtCreate(hipblasLtHandle_t* handle) { return give(handle, new char); }

hipblasStatus_t hipblasLtMatmulDescCreate(hipblasLtMatmulDesc_t* description,
                                          hipblasComputeType_t compute, hipDataType scale) {
  return give(description, new Description, compute == HIPBLAS_COMPUTE_32F && scale == HIP_R_32F);
}

hipblasStatus_t hipblasLtMatmulDescSetAttribute(hipblasLtMatmulDesc_t description,
                                                hipblasLtMatmulDescAttributes_t which,
                                                const void* value, size_t) {
  auto& how = *reinterpret_cast<Description*>(description);
  (which == HIPBLASLT_MATMUL_DESC_TRANSA ? how.a : how.b) =
      *static_cast<const hipblasOperation_t*>(value);
  return success;
}

hipblasStatus_t hipblasLtMatrixLayoutCreate(hipblasLtMatrixLayout_t* layout, hipDataType type,
                                            uint64_t rows, uint64_t columns, int64_t pitch) {
  return give(layout, new Layout{long(rows), long(columns), pitch}, type == HIP_R_16F);
}

hipblasStatus_t hipblasLtMatmulPreferenceCreate(hipblasLtMatmulPreference_t* preference) {
  return give(preference, new char);
}

hipblasStatus_t hipblasLtMatmulPreferenceSetAttribute(hipblasLtMatmulPreference_t,
                                                      hipblasLtMatmulPreferenceAttributes_t,
                                                      const void*, size_t) {
  return success;
}

hipblasStatus_t hipblasLtMatmulDescDestroy(hipblasLtMatmulDesc_t) { return success; }
hipblasStatus_t hipblasLtMatrixLayoutDestroy(hipblasLtMatrixLayout_t) { return success; }
hipblasStatus_t hipblasLtMatmulPreferenceDestroy(hipblasLtMatmulPreference_t) { return success; }

// Only the second of its suggestions runs.
hipblasStatus_t hipblasLtMatmulAlgoGetHeuristic(hipblasLtHandle_t, hipblasLtMatmulDesc_t,
                                                hipblasLtMatrixLayout_t, hipblasLtMatrixLayout_t,
                                                hipblasLtMatrixLayout_t, hipblasLtMatrixLayout_t,
                                                hipblasLtMatmulPreference_t, int,
                                                hipblasLtMatmulHeuristicResult_t* results,
                                                int* count) {
  if (std::getenv("FAKE_ROCM_DECLINES") != nullptr) return HIPBLAS_STATUS_INVALID_VALUE;
  *count = 2;
  results[1].algo.data[0] = 7;
  return success;
}

hipblasStatus_t hipblasLtMatmul(hipblasLtHandle_t, hipblasLtMatmulDesc_t description,
                                const void* alpha, const void* a, hipblasLtMatrixLayout_t a_layout,
                                const void* b, hipblasLtMatrixLayout_t b_layout, const void* beta,
                                const void* c, hipblasLtMatrixLayout_t c_layout, void* d,
                                hipblasLtMatrixLayout_t, const hipblasLtMatmulAlgo_t* algorithm,
                                void*, size_t, hipStream_t stream) {
  if (c != d || algorithm->data[0] != 7) return HIPBLAS_STATUS_NOT_SUPPORTED;
  const auto how = *reinterpret_cast<Description*>(description);
  const auto of = [](hipblasLtMatrixLayout_t layout) { return *reinterpret_cast<Layout*>(layout); };
  return multiply(stream, how, of(c_layout).rows, of(c_layout).columns,
                  how.a == HIPBLAS_OP_T ? of(a_layout).rows : of(a_layout).columns, alpha, a,
                  of(a_layout).pitch, b, of(b_layout).pitch, beta, d, of(c_layout).pitch);
}
