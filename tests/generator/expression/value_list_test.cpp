#include <fmt/format.h>

#include "generator/expression/expression.hpp"
#include "tests/common/program.hpp"

namespace tilesmith::test {
namespace {

// The values, or the reason why there are none.
std::string listed(const std::string& text) {
  try {
    std::vector<std::string> words;
    for (const Value& value : evaluate_list(text)) words.push_back(to_text(value));
    return fmt::format("{}", fmt::join(words, " "));
  } catch (const FormulaError& error) {
    return error.what();
  }
}

TEST_CASE("T1's Values mean what they do in Python") {
  CHECK(listed("[1, -2, 1 + 2, 0.5, max(1, 7), True,]") == "1 -2 3 0.5 7 1");
  CHECK(listed("['a', \"for\", ',']") == "a for ,");
  CHECK(listed("(1, 2) + (3,) + ([4]) + []") == "1 2 3 4");
  CHECK(listed("[1] + list(range(32, 96+1, 32))") == "1 32 64 96");
  CHECK(listed("range(3) + range(5, 7) + range(9, 2, -3) + range(4, 4) + range(4, 1)") ==
        "0 1 2 5 6 9 6 3");
  CHECK(listed("[2**i for i in range(6) if i % 2 if i > 1]") == "8 32");
  CHECK(listed("[i if i in [1, 2] else -i for i in [1] + [3]]") == "1 -3");
  CHECK(listed("[10 * i + j for i in (1, 2) for j in range(i)]") == "10 20 21");
  CHECK(listed("list(i + 1 for i in [i * i for i in range(3)])") == "1 2 5");
  CHECK(listed("[i for i in range(100000) if i % 50000 == 0]") == "0 50000");
}

TEST_CASE("Values that are no list, or too long a one, are refused") {
  CHECK_CONTAINS(listed(""), "expected [...]");
  CHECK_CONTAINS(listed("32"), "found '32'");
  CHECK_CONTAINS(listed("sorted([2, 1])"), "found 'sorted");
  CHECK_CONTAINS(listed("[1] * 3"), "expected [...]");
  CHECK_CONTAINS(listed("[1][0]"), "expected [...]");
  CHECK_CONTAINS(listed("[1, 2"), "not closed");
  CHECK_CONTAINS(listed("[1,, 2]"), "a value is missing");
  CHECK_CONTAINS(listed("[1 2]"), "unexpected '2'");
  CHECK_CONTAINS(listed("[j for i in [1]]"), "'j' has no value");
  CHECK_CONTAINS(listed("[i for i, j in [1]]"), "expected one name");
  CHECK_CONTAINS(listed("range(1, 2, 0)"), "step");
  CHECK_CONTAINS(listed("[range(1, 3), 8]"), "join lists with +");
  CHECK_CONTAINS(listed("range(0.5)"), "expected an integer");
  CHECK_CONTAINS(listed("range(10**15)"), "has 1000000000000000 values");
  CHECK_CONTAINS(listed("range(-2**62, 2**62)"), "overflow");
  CHECK_CONTAINS(listed("[0 for i in range(99999) for j in range(99999)]"), "too long");
  CHECK_CONTAINS(listed(std::string(5000, '(') + "[1]" + std::string(5000, ')')), "too deeply");
}

}  // namespace
}  // namespace tilesmith::test
