#include "tuner/formats/blas_call.hpp"

#include <fmt/format.h>

#include <utility>

namespace tilesmith {

std::vector<std::string> gemm_fields(BlasCall call) {
  // A column-major C is the row-major C' = B' A'. So A and B change places, each with its flag.
  if (call.column_major) {
    std::swap(call.m, call.n);
    std::swap(call.transpose_a, call.transpose_b);
    std::swap(call.lda, call.ldb);
  }
  std::vector<std::string> fields;
  const auto add = [&](const char* name, const auto& value) {
    fields.push_back(fmt::format("{}={}", name, value));
  };
  add("m", call.m);
  add("n", call.n);
  add("k", call.k);
  add("dtype", call.dtype);
  add("a", call.transpose_a ? "col" : "row");
  add("b", call.transpose_b ? "col" : "row");
  if (call.lda != 0) add("lda", call.lda);
  if (call.ldb != 0) add("ldb", call.ldb);
  if (call.ldc != 0) add("ldc", call.ldc);
  add("alpha", call.alpha);
  add("beta", call.beta);
  return fields;
}

}  // namespace tilesmith
