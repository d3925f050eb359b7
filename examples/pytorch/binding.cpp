// Gives an exported gemm header a C interface, for tuned_gemm.py. It needs none of PyTorch's
// headers, so one build serves every version.
#include "gemm.hpp"

namespace gemm = tilesmith::gemm;

struct Matrix {
  void* data;
  std::int64_t pitch;
  bool row_major;
};

extern "C" bool runs_on_host() { return TILESMITH_GEMM_ON_HOST; }

// Returns null, or the cause of the failure. `dtype` counts as gemm::Problem::Dtype does.
extern "C" const char* multiply(std::int64_t m, std::int64_t n, std::int64_t k, int dtype,
                                const Matrix* a, const Matrix* b, const Matrix* c,
                                void* (*allocate)(std::size_t), void* stream) {
  using Problem = gemm::Problem;
  const Problem problem{m,
                        n,
                        k,
                        static_cast<Problem::Dtype>(dtype),
                        a->row_major ? Problem::A::row : Problem::A::col,
                        b->row_major ? Problem::B::row : Problem::B::col,
                        a->pitch,
                        b->pitch,
                        c->pitch};
  std::size_t bytes = 0;
  gemm::Status status = gemm::workspace_size(problem, bytes);
  if (status == gemm::Status::ok) {
    void* workspace = allocate(bytes);
    if (workspace == nullptr && bytes > 0) return "there is no memory for the workspace";
    status = gemm::run(problem, a->data, b->data, c->data, workspace, bytes, stream);
  }
  return status == gemm::Status::ok ? nullptr : gemm::last_error();
}
