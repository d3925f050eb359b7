// The tape and the intervals, against the evaluator of trees.
#include "runtime/tape.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "generator/expression/expression.hpp"
#include "generator/expression/tree.hpp"
#include "runtime/call_record.hpp"
#include "runtime/ranking.hpp"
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
    const Value value = evaluate();
    const bool is_real = std::holds_alternative<double>(value);
    return is_real ? fmt::format("{:a}", as_real(value)) : to_notation(literal(value));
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
  SUBCASE("in their own order") {}
  SUBCASE("grouped") { tape.group(); }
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

TEST_CASE("each operator agrees with the evaluator at the edges of the plain numbers") {
  constexpr Integer edge = Integer{1} << 53;
  std::vector<Value> values{0.0,    -0.0,   0.5,      1.0, 3.0,   -2.5,
                            1e-320, 0x1p53, INFINITY, NAN, "f16", ""};
  for (const Integer each : {0, 1, 2, 3, -1, 94'906'265, 94'906'267}) values.emplace_back(each);
  for (const Integer each : {edge / 2 - 1, edge / 2 + 1, edge - 4, edge - 1, edge, edge + 1}) {
    values.emplace_back(each);
  }
  for (const auto& [op, spelling] : runtime::operator_spellings) {
    Node formula{op, {}, {name_node("m"), name_node("n")}};
    if (op == Op::choose) formula.children.push_back(literal(-7.0));
    runtime::Tape tape;
    const runtime::Tape::Slot slot = tape.add(formula);
    for (const Value& m : values) {
      for (const Value& n : values) {
        const Scope call{{"m", m}, {"n", n}};
        tape.set(call);
        INFO(to_notation(formula), " m=", runtime::text_of(m), " n=", runtime::text_of(n));
        REQUIRE(outcome([&] { return tape.value(slot); }) ==
                outcome([&] { return runtime::evaluate(formula, call); }));
      }
    }
  }
}

TEST_CASE("members are ranked as their whole formulas would have it") {
  Random random(3);
  const runtime::Signature signature =
      runtime::read_signature(runtime::read_tree(R"((signature "op" (size "m") (size "n")))"));
  std::vector<runtime::Offer> offers;
  while (offers.size() < 80) {
    Node cost = literal(1.0);
    for (const Node& term : random_formulas(random, 2)) {
      cost = {
          Op::add, {}, {cost, {Op::multiply, {}, {literal(pick<double>(random, {0.1, 3})), term}}}};
    }
    const Node guard = form("guard", {literal(""), random_formulas(random, 1)[0]});
    offers.push_back({"card", "sm_90a", {}, true, form("plan", {guard, form("cost", {cost})})});
  }
  runtime::Ranking ranking(signature, offers, {"card", "sm_90a", 132}, {});
  for (int round = 0; round < 20; ++round) {
    const Scope call{{"m", pick<Integer>(random, {0, 1, 7, 4096, Integer{1} << 40})},
                     {"n", pick<Integer>(random, {0, 2, 100, 999})}};
    const auto number = [&](const Node& formula, double otherwise) {
      try {
        return as_real(runtime::evaluate(formula, call));
      } catch (const FormulaError&) {
        return otherwise;
      }
    };
    std::multimap<double, std::size_t> expected;
    for (std::size_t index = 0; index < offers.size(); ++index) {
      const Node& plan = offers[index].plan;
      if (number(plan[0][1], 0) != 0)
        expected.emplace(number(plan[1][0], runtime::unknown_cost), index);
    }
    REQUIRE(expected.size() > 10);
    ranking.start(call);
    for (const auto& [cost, index] : expected) REQUIRE(ranking.next() == index);
    CHECK_FALSE(ranking.next());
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
