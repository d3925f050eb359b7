// For property tests.
#pragma once

#include <random>
#include <string>
#include <vector>

namespace tilesmith::test {

// Gives the same numbers in every run and on every system, so that a failure can be repeated.
struct Random : std::mt19937_64 {
  explicit Random(std::uint64_t seed) : std::mt19937_64(seed) {}
};

template <class Item>
Item pick(Random& random, const std::vector<Item>& items) {
  return items[random() % items.size()];
}

// Over every operator and function. Some operands have no parentheses, so precedence decides, and
// now and then the text is not even valid.
inline std::string random_expression(Random& random, const std::vector<std::string>& leaves,
                                     int depth) {
  if (depth == 0) return pick(random, leaves);
  // clang-format off
  static const std::vector<std::string> shapes{
      "@ + @", "@ - @", "@ * @", "@ / @", "@ // @", "@ % @", "@ ** @", "-@", "+@", "~@",
      "@ << @", "@ >> @", "@ & @", "@ | @", "@ ^ @",
      "@ < @", "@ <= @", "@ > @", "@ >= @", "@ == @", "@ != @", "@ < @ <= @",
      "@ and @", "@ or @", "not @", "@ if @ else @", "(@ in [#, #])", "(@ not in (#, #,))",
      "min(@, @)", "max(@, @, @)", "abs(@)", "sqrt(@)", "log2(@)", "floor(@)", "ceil(@)", "int(@)",
      "ceil_div(@, @)", "round_up(@, @)", "aligned(@, @)", "(('a' if @ else \"b\") == 'a')"};
  // clang-format on
  std::string text;
  for (const char c : pick(random, shapes)) {
    if (c == '@') {
      const std::string operand = random_expression(random, leaves, random() % depth);
      text += random() % 2 == 0 ? operand : "(" + operand + ")";
    } else {
      text += c == '#' ? pick(random, leaves) : std::string(1, c);
    }
  }
  return text;
}

}  // namespace tilesmith::test
