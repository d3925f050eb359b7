#include "gemm.hpp"

namespace gemm = tilesmith::gemm;

gemm::Status run_in_second_unit(const gemm::Problem& problem, const void* a, const void* b, void* c,
                                void* workspace, std::size_t bytes, void* stream) {
  return gemm::run(problem, a, b, c, workspace, bytes, stream);
}
