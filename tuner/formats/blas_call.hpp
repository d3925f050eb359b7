// A product as BLAS libraries state it, and the gemm problem that it is.
#pragma once

#include <string>
#include <vector>

#include "support/values.hpp"

namespace tilesmith {

struct BlasCall {
  bool column_major = true;
  bool transpose_a = false;
  bool transpose_b = false;
  Integer m = 0;
  Integer n = 0;
  Integer k = 0;
  Integer lda = 0;  // Each is 0 for a matrix without padding.
  Integer ldb = 0;
  Integer ldc = 0;
  std::string dtype;
  double alpha = 1;
  double beta = 0;
};

// Each as NAME=VALUE.
std::vector<std::string> gemm_fields(BlasCall call);

}  // namespace tilesmith
