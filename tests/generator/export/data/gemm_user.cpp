// Compares an exported gemm, tuned at 32x32x64 in f32, with three loops.
#include <vector>

#include "expect.hpp"
#include "gemm.hpp"

namespace gemm = tilesmith::gemm;

void check(int m, int n, int k, int offset, double beta) {
  gemm::Problem problem{m, n, k, gemm::Problem::Dtype::f32};
  problem.beta = beta;
  std::vector<float> a(m * k + offset);
  std::vector<float> b(n * k + offset);
  std::vector<float> c(m * n + offset, 5);
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<float>(i % 7) - 3;
  for (std::size_t i = 0; i < b.size(); ++i) b[i] = static_cast<float>(i % 5) - 2;
  std::size_t bytes = 0;
  EXPECT(gemm::workspace_size(problem, bytes) == gemm::Status::ok);
  std::vector<char> workspace(bytes, 0x55);
  EXPECT(gemm::run(problem, &a[offset], &b[offset], &c[offset], workspace.data(), bytes) ==
         gemm::Status::ok);
  for (int i = 0; i < m * n; ++i) {
    double sum = 5 * beta;
    for (int z = 0; z < k; ++z) sum += a[offset + i / n * k + z] * b[offset + i % n * k + z];
    EXPECT(c[offset + i] == sum);
  }
}

int main() {
  check(32, 32, 64, 0, 0);
  check(32, 32, 64, 1, 0);
  check(37, 19, 72, 0, 2);
  check(37, 19, 71, 3, 1);
}
