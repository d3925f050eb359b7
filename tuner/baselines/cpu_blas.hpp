// gemm through the system's BLAS, on the CPU and in this process.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "runtime/shared_library.hpp"
#include "tuner/backend/backend.hpp"

namespace tilesmith {

class CpuBlas {
 public:
  // Throws runtime::Unavailable if there is none. Debian points the second name at whichever BLAS
  // is installed.
  CpuBlas() : library_(runtime::open_library({"libopenblas.so.0", "libblas.so.3"})) {
    runtime::find_function<void()>(library_, "cblas_sgemm");
  }

  // The least of `runs` times, for an f32 or f64 problem.
  double gemm_ms(const Scope& problem, Integer runs) const {
    return as_word(problem.at("dtype")) == "f32" ? time<float>("cblas_sgemm", problem, runs)
                                                 : time<double>("cblas_dgemm", problem, runs);
  }

 private:
  enum Layout { row_major = 101 };
  enum Transpose { as_stored = 111, transposed = 112 };

  template <class Real>
  double time(const char* routine, const Scope& problem, Integer runs) const {
    const auto gemm =
        runtime::find_function<void(Layout, Transpose, Transpose, int, int, int, Real, const Real*,
                                    int, const Real*, int, Real, Real*, int)>(library_, routine);
    const auto size = [&](const char* name) {
      return static_cast<int>(as_integer(problem.at(name)));
    };
    const auto scalar = [&](const char* name) {
      return static_cast<Real>(as_real(problem.at(name)));
    };
    const auto how = [&](const char* name) {
      return as_word(problem.at(name)) == "row" ? as_stored : transposed;
    };
    const auto matrix = [&](const char* rows, const char* pitch) {
      return std::vector<Real>(static_cast<std::size_t>(size(rows)) * size(pitch), Real{0.5});
    };
    const std::vector<Real> a = matrix(how("a") == as_stored ? "m" : "k", "lda");
    const std::vector<Real> b = matrix(how("b") == as_stored ? "k" : "n", "ldb");
    double least = HUGE_VAL;
    for (Integer run = 0; run < runs; ++run) {
      std::vector<Real> c = matrix("m", "ldc");
      const auto call = [&] {
        gemm(row_major, how("a"), how("b"), size("m"), size("n"), size("k"), scalar("alpha"),
             a.data(), size("lda"), b.data(), size("ldb"), scalar("beta"), c.data(), size("ldc"));
      };
      least = std::min(least, wall_ms(call));
    }
    return least;
  }

  void* library_;
};

}  // namespace tilesmith
