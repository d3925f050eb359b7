// The tape and the intervals, against the evaluator of trees.
#include "runtime/tape.hpp"

#include <doctest/doctest.h>

#include "generator/expression/expression.hpp"
#include "generator/expression/tree.hpp"
#include "runtime/scratch_bound.hpp"
#include "tests/generator/expression/random_expression.hpp"

namespace tilesmith::test {
namespace {

std::vector<Node> random_formulas(Random& random, std::size_t count) {
  std::vector<Node> formulas;
  while (formulas.size() < count) {
    try {
      formulas.push_back(parse_expression(
          random_expression(random, {"m", "n", "m", "n", "0", "3", "64", "2.5", "(2 ** 61)"}, 3)));
    } catch (const FormulaError&) {
      continue;
    }
  }
  return formulas;
}

// The value, or why there is none.
template <class Evaluate>
std::string outcome(const Evaluate& evaluate) {
  try {
    return to_notation(literal(evaluate()));
  } catch (const FormulaError& error) {
    return error.what();
  }
}

TEST_SUITE_BEGIN("runtime");

TEST_CASE("formulas that share a tape have their own values and errors") {
  Random random(1);
  const std::vector<Node> formulas = random_formulas(random, 300);
  runtime::Tape tape;
  std::vector<runtime::Tape::Slot> slots;
  for (const Node& formula : formulas) slots.push_back(tape.add(formula));
  for (const Integer m : {0, -5, 7, 1 << 30}) {
    Scope call{{"m", m}};
    tape.set(call);
    for (const Integer n : {0, 2, 100}) {
      if (n > 0) {
        call["n"] = n;
        tape.set("n", n);
      }
      for (std::size_t i = 0; i < formulas.size(); ++i) {
        INFO(to_notation(formulas[i]), " m=", m, " n=", n);
        REQUIRE(outcome([&] { return tape.value(slots[i]); }) ==
                outcome([&] { return runtime::evaluate(formulas[i], call); }));
      }
    }
  }
}

TEST_CASE("a formula's bounds hold each of its values") {
  Random random(2);
  int bounded = 0;
  for (const Node& formula : random_formulas(random, 1000)) {
    const auto m = pick<Integer>(random, {-4, 0, 1, 61});
    const auto n = pick<Integer>(random, {0, 2, 100});
    const auto range = [](Integer low, Integer high) {
      return runtime::intervals::between(as_real(low), as_real(high), true);
    };
    const runtime::Interval found =
        runtime::bounds(formula, {{"m", range(m, m + 5)}, {"n", range(n, n + 2)}});
    bounded += std::isfinite(found.high) ? 1 : 0;
    for (Integer i = 0; i < 18; ++i) {
      const Scope call{{"m", m + i / 3}, {"n", n + i % 3}};
      outcome([&] {
        Value value = runtime::evaluate(formula, call);
        INFO(to_notation(formula), " m=", m + i / 3, " n=", n + i % 3);
        REQUIRE((found.low <= as_real(value) && as_real(value) <= found.high));
        REQUIRE((!found.whole || runtime::is_integer(value)));
        return value;
      });
    }
  }
  CHECK(bounded > 500);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
