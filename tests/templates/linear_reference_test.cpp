// Every other check trusts the reference, so it is compared with plain C++ that shares nothing with
// it.
#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <numbers>
#include <random>

#include "generator/manifest/operation.hpp"
#include "tests/common/program.hpp"
#include "tests/templates/host_reference.hpp"

namespace tilesmith::test {
namespace {

// Eighths from -1 to 1, which bf16 holds exactly.
struct Eighths {
  Eighths(Integer count, unsigned seed) {
    std::mt19937 random(seed);
    for (Integer i = 0; i < count; ++i) {
      values.push_back(static_cast<double>(random() % 17) / 8 - 1);
      bits.push_back(std::bit_cast<std::uint32_t>(static_cast<float>(values.back())) >> 16);
    }
  }

  std::vector<double> values;
  std::vector<std::uint16_t> bits;
};

double plain_activation(const std::string& name, double z) {
  const auto sigmoid = [](double of) { return (1 + std::tanh(of / 2)) / 2; };
  if (name == "relu") return std::max(z, 0.0);
  if (name == "gelu") return z * (1 + std::erf(z / std::numbers::sqrt2)) / 2;
  if (name == "silu") return z * sigmoid(z);
  if (name == "none") return z;
  return z / (1 + std::exp(-std::sqrt(8 / std::numbers::pi) * (z + 0.044715 * std::pow(z, 3))));
}

struct Form {
  std::string activation;
  int gated, has_bias, has_residual;
};

struct Layer {
  static constexpr Integer m = 67, n = 70, k = 37, ldx = 41, ldw = 43, ldr = 73;
  Eighths x{m * ldx, 1}, weights{n * ldw, 2}, bias{n, 3}, residual{m * ldr, 4};

  double plain(const Form& form, Integer row, Integer column) const {
    const auto sum = [&](Integer unit) {
      double total = form.has_bias * bias.values[unit];
      for (Integer i = 0; i < k; ++i)
        total += x.values[row * ldx + i] * weights.values[unit * ldw + i];
      return total;
    };
    const double value =
        form.gated == 1 ? plain_activation(form.activation, sum(2 * column)) * sum(2 * column + 1)
                        : plain_activation(form.activation, sum(column));
    return value + form.has_residual * residual.values[row * ldr + column];
  }

  std::vector<double> reference(const Operation& linear, const Form& form) const {
    const Scope call = problem_from_key(
        linear.signature,
        fmt::format("m={} n={} k={} ldx={} ldw={} ldr={} dtype=bf16 activation={} gated={} "
                    "has_bias={} has_residual={}",
                    m, n, k, ldx, ldw, ldr, form.activation, form.gated, form.has_bias,
                    form.has_residual));
    std::vector<double> result(m * n / (1 + form.gated), NAN);
    run_reference(linear, call,
                  {{"x", x.bits.data()},
                   {"W", weights.bits.data()},
                   {"bias", form.has_bias ? bias.bits.data() : nullptr},
                   {"residual", form.has_residual ? residual.bits.data() : nullptr},
                   {"expected_y", result.data()}});
    return result;
  }
};

TEST_CASE("linear's reference agrees with plain loops in every activation and form") {
  const Operation linear = load_operation("linear");
  const Layer layer;
  for (const Form& form : {Form{"none", 0, 0, 1}, Form{"relu", 1, 0, 0}, Form{"gelu", 0, 1, 1},
                           Form{"gelu_tanh", 0, 1, 0}, Form{"silu", 1, 1, 1}}) {
    const std::vector<double> result = layer.reference(linear, form);
    const Integer columns = Layer::n / (1 + form.gated);
    int wrong = 0;
    for (Integer i = 0; i < std::ssize(result); ++i) {
      wrong += std::abs(result[i] - layer.plain(form, i / columns, i % columns)) < 1e-12 ? 0 : 1;
    }
    CHECK_MESSAGE(wrong == 0, form.activation);
  }
}

}  // namespace
}  // namespace tilesmith::test
