// Formulas as trees, and their one evaluator. Plans and signatures are trees of the same nodes,
// with forms such as (launch ...) above the formulas, so one pass folds them and one notation
// stores them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/value.hpp"

namespace tilesmith::runtime {

// Each operator, with its spelling in the stored notation.
// clang-format off
#define TILESMITH_OPERATORS(X)                                                             \
  X(add, "+") X(subtract, "-") X(multiply, "*") X(divide, "/") X(floor_divide, "//")       \
  X(modulo, "%") X(power, "**") X(shift_left, "<<") X(shift_right, ">>") X(bit_and, "&")   \
  X(bit_or, "|") X(bit_xor, "^") X(less, "<") X(less_equal, "<=") X(equal, "==")           \
  X(not_equal, "!=") X(both, "and") X(either, "or") X(negation, "not") X(choose, "if")     \
  X(min, "min") X(max, "max") X(ceil_div, "ceil_div") X(abs, "abs") X(sqrt, "sqrt")        \
  X(log2, "log2") X(floor, "floor") X(ceil, "ceil") X(truncate, "int") X(size_of, "size_of")

#define TILESMITH_ENUMERATOR(op, spelling) op,
#define TILESMITH_SPELLING(op, spelling) std::pair<Op, std::string_view>{Op::op, spelling},
enum class Op { TILESMITH_OPERATORS(TILESMITH_ENUMERATOR) literal, name, form };
inline constexpr std::array operator_spellings{TILESMITH_OPERATORS(TILESMITH_SPELLING)};
#undef TILESMITH_SPELLING
#undef TILESMITH_ENUMERATOR
#undef TILESMITH_OPERATORS
// clang-format on

struct Node {
  Op op = Op::literal;
  Value value;  // A literal's value, a name's spelling or a form's head.
  std::vector<Node> children;

  const Node& operator[](std::size_t index) const { return children.at(index); }
  bool is(std::string_view head) const { return op == Op::form && as_word(value) == head; }

  // The first form with this head among the children, or null.
  const Node* find(std::string_view head) const {
    for (const Node& child : children) {
      if (child.is(head)) return &child;
    }
    return nullptr;
  }
};

inline Value apply_operator(Op op, const Value& a) {
  using namespace arithmetic;
  switch (op) {
    case Op::negation: return Integer{is_true(a) ? 0 : 1};
    case Op::abs: return less(a, Integer{0}) ? multiply(a, Integer{-1}) : a;
    case Op::sqrt: return finite(std::sqrt(as_real(a)));
    case Op::log2: return finite(std::log2(as_real(a)));
    case Op::floor: return to_integer(a, [](double x) { return std::floor(x); });
    case Op::ceil: return to_integer(a, [](double x) { return std::ceil(x); });
    case Op::truncate: return to_integer(a, [](double x) { return std::trunc(x); });
    case Op::size_of: return element_type(as_word(a)).bytes;
    default: throw FormulaError("not an operator of one operand");
  }
}

inline Value apply_operator(Op op, const Value& a, const Value& b) {
  using namespace arithmetic;
  const auto truth = [](bool value) { return Integer{value ? 1 : 0}; };
  switch (op) {
    case Op::add: return add(a, b);
    case Op::subtract: return subtract(a, b);
    case Op::multiply: return multiply(a, b);
    case Op::divide: return divide(a, b);
    case Op::floor_divide: return floor_divide(a, b);
    case Op::modulo: return modulo(a, b);
    case Op::power: return power(a, b);
    case Op::shift_left: return shift(a, b, true);
    case Op::shift_right: return shift(a, b, false);
    case Op::bit_and: return as_integer(a) & as_integer(b);
    case Op::bit_or: return as_integer(a) | as_integer(b);
    case Op::bit_xor: return as_integer(a) ^ as_integer(b);
    case Op::less: return truth(less(a, b));
    case Op::less_equal: return truth(less(a, b) || equal(a, b));
    case Op::equal: return truth(equal(a, b));
    case Op::not_equal: return truth(!equal(a, b));
    case Op::min: return less(b, a) ? b : a;
    case Op::max: return less(a, b) ? b : a;
    case Op::ceil_div: return add(floor_divide(a, b), truth(is_true(modulo(a, b))));
    default: throw FormulaError("not an operator of two operands");
  }
}

// `lookup` gives the value of each name node.
template <class Lookup>
Value evaluate_with(const Node& node, const Lookup& lookup) {
  const auto operand = [&](std::size_t index) { return evaluate_with(node[index], lookup); };
  switch (node.op) {
    case Op::literal: return node.value;
    case Op::name: return lookup(node);
    case Op::choose: return operand(is_true(operand(0)) ? 1 : 2);
    case Op::both:
    case Op::either: {
      Value first = operand(0);
      return is_true(first) == (node.op == Op::either) ? first : operand(1);
    }
    default: {
      const Value first = operand(0);
      return node.children.size() == 1 ? apply_operator(node.op, first)
                                       : apply_operator(node.op, first, operand(1));
    }
  }
}

inline Value evaluate(const Node& node, const Scope& scope) {
  return evaluate_with(node, [&](const Node& name) {
    const auto found = scope.find(as_word(name.value));
    if (found == scope.end()) throw FormulaError("'" + as_word(name.value) + "' has no value here");
    return found->second;
  });
}

}  // namespace tilesmith::runtime
