#include "generator/expression.hpp"

#include <doctest/doctest.h>
#include <rapidcheck/Assertions.h>
#include <rapidcheck/Check.h>
#include <rapidcheck/Gen.h>
#include <rapidcheck/Log.h>
#include <rapidcheck/gen/Numeric.h>
#include <rapidcheck/gen/Text.h>

#include <limits>
#include <optional>

#include "runtime/notation.hpp"
#include "tests/generator/workbench.hpp"

namespace tilesmith {
namespace {

// In notation, so that 2 and 2.0 differ.
std::string result(const std::string& text) {
  try {
    return to_notation(literal(runtime::evaluate(parse_expression(text), {})));
  } catch (const FormulaError& error) {
    return error.what();
  }
}

std::optional<Value> value_if_any(const Node& node, const Scope& scope) {
  try {
    return runtime::evaluate(node, scope);
  } catch (const FormulaError&) {
    return std::nullopt;
  }
}

std::string pick(const std::vector<std::string>& options) {
  return options[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, options.size()))];
}

std::string random_expression(int depth) {
  if (depth == 0) return pick({"x", "y", "x", "y", "0", "1", "-3", "7", "2.5", "1e300", "'a\"b'"});
  const std::string shape = pick({"@ + @",     "@ - @",          "@ * @",         "@ / @",
                                  "@ // @",    "@ % @",          "@ ** @",        "@ << @",
                                  "@ & @",     "@ < @ <= @",     "@ == @",        "@ and @",
                                  "@ or @",    "not @",          "@ if @ else @", "@ in [@, @]",
                                  "min(@, @)", "ceil_div(@, @)", "abs(@)",        "floor(@)",
                                  "@"});
  std::string text = "(";
  for (const char c : shape) text += c == '@' ? random_expression(depth - 1) : std::string(1, c);
  return text + ")";
}

using Cases = std::vector<std::pair<std::string, std::string>>;

TEST_SUITE_BEGIN("generator");

TEST_CASE("expressions give what Python gives") {
  const Cases cases{{"1 + 2 * 3", "7"},
                    {"10 - 4 - 3", "3"},
                    {"7 / 2", "3.5"},
                    {"4 / 2", "2.0"},
                    {"-7 // 2", "-4"},
                    {"7 // -2", "-4"},
                    {"-7 % 3", "2"},
                    {"7 % -3", "-2"},
                    {"-7.5 // 2", "-4.0"},
                    {"-7.5 % 2", "0.5"},
                    {"1 // 0.1", "9.0"},
                    {"-2 ** 2", "-4"},
                    {"2 ** 3 ** 2", "512"},
                    {"2 ** -1", "0.5"},
                    {"0 ** 0", "1"},
                    {"1 << 2 + 1", "8"},
                    {"-5 >> 1", "-3"},
                    {"-1 >> 200", "-1"},
                    {"0 << 200", "0"},
                    {"1 | 2 ^ 3 & 6", "1"},
                    {"~5", "-6"},
                    {"6 & 3 == 2", "1"},
                    {"3 > 2 > 1", "1"},
                    {"1 < 3 < 2", "0"},
                    {"2 >= 2 != 3", "1"},
                    {"1 == 1.0", "1"},
                    {"2 ** 53 + 1 == 2.0 ** 53", "0"},
                    {"0 or 5", "5"},
                    {"3 and 4", "4"},
                    {"1 or 0 and 0", "1"},
                    {"not 1 == 2", "1"},
                    {"0 and 1 // 0", "0"},
                    {"1 or 1 // 0", "1"},
                    {"1 // 0 if 0 else 2", "2"},
                    {"1 if 0 else 2 if 0 else 3", "3"},
                    {"2 in [1, 2]", "1"},
                    {"2 not in (1, 3,)", "1"},
                    {"2 in []", "0"},
                    {"'a' == \"a\"", "1"},
                    {"'a' == 1", "0"},
                    {"'' or 'b'", "\"b\""},
                    {"True + true + False", "2"},
                    {"0xff + 1_000", "1255"},
                    {".5e+1", "5.0"},
                    {"min(3, 1, 2)", "1"},
                    {"max(1, 2.5)", "2.5"},
                    {"abs(-3)", "3"},
                    {"int(-2.7)", "-2"},
                    {"floor(-2.5)", "-3"},
                    {"ceil(2.1)", "3"},
                    {"sqrt(16)", "4.0"},
                    {"log2(8)", "3.0"},
                    {"ceil_div(7, 2)", "4"},
                    {"ceil_div(-7, 2)", "-3"},
                    {"round_up(17, 8)", "24"},
                    {"aligned(48, 16)", "1"},
                    {"aligned(40, 16)", "0"},
                    {"size_of('bf16')", "2"}};
  for (const auto& each : cases) CHECK_MESSAGE(result(each.first) == each.second, each.first);
}

TEST_CASE("a result beyond 64 bits is an error") {
  const std::string least = "(-9223372036854775807 - 1)";
  CHECK(result(least) == "-9223372036854775808");
  CHECK(result(least + " % -1") == "0");
  CHECK(result("(-2) ** 63") == "-9223372036854775808");
  for (const std::string& text : std::vector<std::string>{
           "9223372036854775807 + 1", least + " - 1", "-" + least, "abs" + least, least + " // -1",
           "2 ** 32 * 2 ** 31", "2 ** 63", "1 << 63", "1e308 * 10", "int(1e19)",
           "round_up(9223372036854775807, 2)"}) {
    CHECK_MESSAGE(result(text) == "overflow", text);
  }
}

TEST_CASE("a faulty expression says what is wrong with it") {
  const Cases cases{{"1 % 0", "division by zero"},
                    {"sqrt(-1)", "not a number"},
                    {"1 << -1", "negative shift"},
                    {"4 / 2 & 1", "// divides integers"},
                    {"'row' + 1", "expected a number, found 'row'"},
                    {"a && b", "write 'and'"},
                    {"a || b", "write 'or'"},
                    {"!a", "write 'not'"},
                    {"a = 1", "write '=='"},
                    {"a ? 1 : 2", "x if condition else y"},
                    {"1 if a", "expected 'else'"},
                    {"(1 + 2", "expected ')' before the end"},
                    {"1 +", "expected a value"},
                    {"", "expected a value"},
                    {"1 2", "unexpected '2'"},
                    {"'row", "quote is not closed"},
                    {"4k", "'4k' is not a number"},
                    {"010", "leading zero"},
                    {"9223372036854775808", "out of range"},
                    {"ceildiv(1, 2)", "did you mean 'ceil_div'?"},
                    {"abs(1, 2)", "abs() takes 1 argument"},
                    {"min(1)", "two or more"},
                    {"1 in 2", "expected a list"},
                    {std::string(200, '(') + "1" + std::string(200, ')'), "nested too deeply"},
                    {std::string(5000, '-') + "1", "too long"}};
  for (const auto& each : cases) CHECK_CONTAINS(result(each.first), each.second);
}

TEST_CASE("a short text cannot make a huge tree") {
  std::string text = "x";
  for (int i = 0; i < 40; ++i) text = "(0 < " + text + " < 2)";
  CHECK_CONTAINS(result(text), "too large");
}

TEST_CASE("a failure to evaluate names the expression and its line") {
  const Expression expression{parse_expression("8 // n"), "8 // n", {"a.yaml", 7}};
  CHECK(expression.integer({{"n", Integer{2}}}) == 4);
  CHECK_THROWS_WITH_AS(expression.integer({{"n", Integer{0}}}),
                       "a.yaml:7: in '8 // n': division by zero", InputError);
}

TEST_CASE("quotient and remainder agree with wide arithmetic") {
  CHECK(rc::check([](Integer a, Integer b) {
    RC_PRE(b != 0 && b != -1);
    const Integer quotient = as_integer(runtime::arithmetic::floor_divide(a, b));
    const Integer rest = as_integer(runtime::arithmetic::modulo(a, b));
    const bool adds_up = static_cast<__int128>(quotient) * b + rest == a;
    const bool in_range = b > 0 ? 0 <= rest && rest < b : b < rest && rest <= 0;
    RC_ASSERT(adds_up && in_range);
  }));
}

TEST_CASE("folding computes what is decided, and keeps what may never be reached") {
  const auto folded = [](const char* text) {
    return to_notation(fold(parse_expression(text), {{"tile", Integer{64}}}));
  };
  CHECK(folded("ceil_div(m, 2 * tile)") == "(ceil_div m 128)");
  CHECK(folded("m if tile > 32 else n") == "m");
  CHECK(folded("tile < 32 and m") == "0");
  CHECK(folded("1 // (tile - 64) if m else 2") == "(if m (// 1 0) 2)");
}

TEST_CASE("folding, then storing, leaves a formula's value as it was") {
  CHECK(rc::check([] {
    for (int i = 0; i < 10; ++i) {
      const std::string text = random_expression(*rc::gen::inRange(1, 4));
      const Scope x{{"x", *rc::gen::inRange<Integer>(-9, 10)}};
      const Scope y{{"y", *rc::gen::inRange<Integer>(-9, 10)}};
      RC_LOG() << text << '\n';
      const Node tree = parse_expression(text);
      const std::string stored = to_notation(fold(tree, x));
      const Node read = runtime::read_tree(stored);
      const bool same = value_if_any(read, y) == value_if_any(tree, merged(x, y));
      RC_ASSERT(same);
      RC_ASSERT(to_notation(read) == stored);
    }
  }));
}

TEST_CASE("notation keeps every literal exactly") {
  const auto survives = [](const Value& value) {
    return runtime::read_tree(to_notation(form("list", {literal(value)})))[0].value == value;
  };
  CHECK(survives(std::numeric_limits<Integer>::min()));
  CHECK(survives(std::numeric_limits<double>::denorm_min()));
  CHECK(survives(1e15));
  CHECK(rc::check([&](Integer integer, double real, const std::string& word) {
    RC_ASSERT(survives(integer) && survives(real) && survives(word));
  }));
  CHECK_THROWS_AS(runtime::read_tree("(plan (guard"), FormulaError);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith
