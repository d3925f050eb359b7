// Every other check trusts the reference, so it is compared with plain C++ that shares nothing with
// it.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <random>

#include "generator/manifest/operation.hpp"
#include "tests/common/program.hpp"
#include "tests/templates/host_reference.hpp"

namespace tilesmith::test {
namespace {

// Every type holds these exactly.
struct Number {
  double value;
  std::uint64_t f16, bf16, e4m3;
};
constexpr std::array<Number, 5> numbers{{{0, 0, 0, 0},
                                         {1, 0x3C00, 0x3F80, 0x38},
                                         {-0.5, 0xB800, 0xBF00, 0xB0},
                                         {3.25, 0x4280, 0x4050, 0x45},
                                         {-1.75, 0xBF00, 0xBFE0, 0xBE}}};

struct Matrix {
  Matrix(const std::string& type, Integer count, unsigned seed) {
    std::mt19937 random(seed);
    for (Integer i = 0; i < count; ++i) {
      const Number& number = numbers[random() % numbers.size()];
      const std::uint64_t bits = type == "f64"    ? std::bit_cast<std::uint64_t>(number.value)
                                 : type == "f32"  ? number.bf16 << 16
                                 : type == "bf16" ? number.bf16
                                 : type == "f16"  ? number.f16
                                                  : number.e4m3;
      values.push_back(number.value);
      for (int byte = 0; byte < runtime::element_type(type).bytes; ++byte) {
        bytes.push_back(static_cast<unsigned char>(bits >> 8 * byte));
      }
    }
  }

  std::vector<double> values;
  std::vector<unsigned char> bytes;
};

std::vector<double> gemm_reference(const std::string& key, const void* a, const void* b,
                                   const void* c) {
  const Operation gemm = load_operation("gemm");
  const Scope call = problem_from_key(gemm.signature, key);
  std::vector<double> result(as_integer(call.at("m")) * as_integer(call.at("n")), NAN);
  run_reference(gemm, call, {{"A", a}, {"B", b}, {"C", c}, {"expected_C", result.data()}});
  return result;
}

TEST_CASE("gemm's reference agrees with plain loops in every type and layout") {
  constexpr Integer m = 67, n = 70, k = 37, lda = 71, ldb = 73, ldc = 75;
  for (const auto& [dtype, a_type, b_type, c_type, a_order, b_order] :
       std::vector<std::array<std::string, 6>>{{"f32", "f32", "f32", "f32", "row", "col"},
                                               {"f64", "f64", "f64", "f64", "row", "row"},
                                               {"f16", "f16", "f16", "f16", "col", "col"},
                                               {"bf16", "bf16", "bf16", "bf16", "col", "row"},
                                               {"e4m3_f16", "e4m3", "f16", "f16", "row", "col"},
                                               {"f16_e4m3", "f16", "e4m3", "f16", "row", "col"}}) {
    const Matrix a(a_type, m * lda, 1);
    const Matrix b(b_type, n * ldb, 2);
    const Matrix c(c_type, m * ldc, 3);
    std::vector<double> expected;
    for (Integer row = 0; row < m; ++row) {
      for (Integer column = 0; column < n; ++column) {
        double sum = 0;
        for (Integer i = 0; i < k; ++i) {
          sum += a.values[a_order == "row" ? row * lda + i : i * lda + row] *
                 b.values[b_order == "row" ? i * ldb + column : column * ldb + i];
        }
        expected.push_back(-1.5 * sum + 0.25 * c.values[row * ldc + column]);
      }
    }
    const std::string key =
        "m=67 n=70 k=37 lda=71 ldb=73 ldc=75 alpha=-1.5 beta=0.25 dtype=" + dtype +
        " a=" + a_order + " b=" + b_order;
    CHECK_MESSAGE((gemm_reference(key, a.bytes.data(), b.bytes.data(), c.bytes.data()) == expected),
                  key);
  }
}

TEST_CASE("gemm's reference is more precise than f64, and ignores C when beta is 0") {
  const std::array<double, 3> a{1e30, 1, -1e30};
  const std::array<double, 3> b{1, 1, 1};
  const double c = NAN;
  CHECK(gemm_reference("m=1 n=1 k=3 dtype=f64", a.data(), b.data(), &c).at(0) == 1);
}

}  // namespace
}  // namespace tilesmith::test
