#include "generator/expression/expression.hpp"

#include <doctest/doctest.h>

#include <bit>
#include <limits>
#include <optional>

#include "runtime/notation.hpp"
#include "tests/generator/expression/random_expression.hpp"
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

// Adding 0 drops the sign of a zero, which nothing can see.
std::string number_or_none(const std::string& text) {
  try {
    return to_notation(literal(runtime::evaluate(parse_expression("(" + text + ") + 0"), {})));
  } catch (const FormulaError&) {
    return "none";
  }
}

using Cases = std::vector<std::pair<std::string, std::string>>;

TEST_SUITE_BEGIN("generator");

TEST_CASE("expressions give what Python gives") {
  const Cases cases{
      {"1 + 2 * 3", "7"},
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
      {"4 in range(5) and 5 not in range(5) and -1 not in range(5)", "1"},
      {"7 in range(1, 9, 3) and 6 not in range(1, 9, 3) and 1.5 not in range(3)", "1"},
      {"8 in range(8, 2, -2) and 2 not in range(8, 2, -2)", "1"},
      {"(1, 2) != (1, 1) and (1, 2) == (1, 2,) and (1, 2) != (1, 2, 3)", "1"},
      {"(1, 9) < (2, 0) <= (2, 0) < (2, 0, 0) and not [2, 1] > [2, 1]", "1"},
      {"(2, 1) in [(1, 2), (2, 1)] and (2, 2) not in ((1, 2), (2, 1))", "1"},
      {"max([1, 7, 3]) + min((4,)) + sum([1, 2]) + pow(2, 5)", "46"},
      {"all([1, 5]) + any([0, 7]) + all([3, 0]) + any([]) + bool(9)", "3"},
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
                    {"(1, 2) + 3", "a list or tuple can only be compared"},
                    {"[1] == (1,)", "a list cannot be compared with a tuple"},
                    {"sum(1, 2)", "sum() takes one list"},
                    {"1 in [1] == True", "put 'in' and its list in parentheses"},
                    {"'a\\n'", "cannot have a backslash"},
                    {"'a\nb'", "a line break"},
                    {"1\u00A0+ 1", "no-break space"},
                    {"x == \u2018row\u2019", "the character at '\u2018row\u2019' is not ASCII"},
                    {"'" + std::string(300, 'a') + "'", "over 256 characters"},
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

TEST_CASE("random expressions give what Python gives") {
  const std::vector<std::string> leaves{"0",
                                        "1",
                                        "2",
                                        "3",
                                        "7",
                                        "63",
                                        "1_000",
                                        "0xff",
                                        "True",
                                        "2.5",
                                        "0.1",
                                        "1e300",
                                        "1e-300",
                                        "-3.0",
                                        "-5",
                                        "9007199254740993",
                                        "9223372036854775807"};
  test::Random random(1);
  std::vector<std::string> texts(10'000);
  std::string lines;
  for (std::string& text : texts)
    lines += (text = test::random_expression(random, leaves, 4)) + '\n';
  const test::Sandbox folder;
  folder.write("lines", lines);
  const std::string script = test::source_path("tests/generator/expression/data/evaluate.py");
  std::istringstream answers(
      succeed(folder, "python3 -W ignore " + test::shell_quoted(script) + " <lines").out);
  std::size_t with_value = 0;
  for (const std::string& text : texts) {
    std::string answer;
    answers >> answer;
    if (answer == "unspecified") continue;
    if (answer != "none") ++with_value;
    CHECK_MESSAGE(number_or_none(text) ==
                      (answer == "none" ? answer : to_notation(runtime::read_tree(answer))),
                  text);
  }
  CHECK(with_value > texts.size() / 2);
}

TEST_CASE("folding computes what is decided, and keeps what may never be reached") {
  const auto folded = [](const char* text) {
    return to_notation(fold(parse_expression(text), {{"tile", Integer{64}}}));
  };
  CHECK(folded("ceil_div(m, 2 * tile)") == "(ceil_div m 128)");
  CHECK(folded("round_up(ceil_div(m, tile), tile // 64) * n * 1") == "(* (ceil_div m 64) n)");
  CHECK(folded("ceil_div(m * n, 1) * 1.0") == "(* (ceil_div (* m n) 1) 1.0)");
  CHECK(folded("m if tile > 32 else n") == "m");
  CHECK(folded("tile < 32 and m") == "0");
  CHECK(folded("1 // (tile - 64) if m else 2") == "(if m (// 1 0) 2)");
}

TEST_CASE("folding, then storing, leaves a formula's value as it was") {
  test::Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const std::string text = test::random_expression(
        random, {"x", "y", "x", "y", "0", "1", "-3", "7", "2.5", "1e300", "'a\"b'"}, 3);
    const Scope x{{"x", static_cast<Integer>(random() % 19) - 9}};
    const Scope y{{"y", static_cast<Integer>(random() % 19) - 9}};
    if (result(text).starts_with("expected")) continue;
    INFO(text);
    const Node tree = parse_expression(text);
    const std::string stored = to_notation(fold(tree, x));
    const Node read = runtime::read_tree(stored);
    REQUIRE((value_if_any(read, y) == value_if_any(tree, merged(x, y))));
    REQUIRE(to_notation(read) == stored);
  }
}

TEST_CASE("a formula is shown as text that has its value") {
  CHECK(to_formula(parse_expression("1/sqrt(d)")) == "1 / sqrt(d)");
  CHECK(to_formula(parse_expression("k+1 if a=='row' else m")) ==
        R"((k + 1) if (a == "row") else m)");
  test::Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const std::string text = test::random_expression(random, {"x", "0", "1", "-3", "7", "2.5"}, 2);
    if (result(text).starts_with("expected")) continue;
    INFO(text);
    const Scope x{{"x", static_cast<Integer>(random() % 19) - 9}};
    const Node tree = fold(parse_expression(text), {});
    REQUIRE((value_if_any(parse_expression(to_formula(tree)), x) == value_if_any(tree, x)));
  }
}

TEST_CASE("notation keeps every literal exactly") {
  const auto survives = [](const Value& value) {
    return runtime::read_tree(to_notation(form("list", {literal(value)})))[0].value == value;
  };
  CHECK(survives(std::numeric_limits<Integer>::min()));
  CHECK(survives(std::numeric_limits<double>::denorm_min()));
  CHECK(survives(1e15));
  test::Random random(1);
  for (int round = 0; round < 1000; ++round) {
    const std::uint64_t bits = random();
    const auto real = std::bit_cast<double>(bits);
    REQUIRE(survives(static_cast<Integer>(bits)));
    REQUIRE((!std::isfinite(real) || survives(real)));
    REQUIRE(survives(std::string(reinterpret_cast<const char*>(&bits), sizeof bits)));
  }
  CHECK_THROWS_AS(runtime::read_tree("(plan (guard"), FormulaError);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith
