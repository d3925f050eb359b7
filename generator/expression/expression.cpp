#include "generator/expression/expression.hpp"

#include <fmt/format.h>

#include <map>
#include <optional>

#include "generator/expression/tokens.hpp"

namespace tilesmith {
namespace {

constexpr std::size_t max_tokens = 2'000;
constexpr int max_nesting = 100;

// Left-associative operators, from the loosest binding to the tightest.
const std::vector<std::map<std::string, Op>> binary_levels{
    {{"or", Op::either}},
    {{"and", Op::both}},
    {{"|", Op::bit_or}},
    {{"^", Op::bit_xor}},
    {{"&", Op::bit_and}},
    {{"<<", Op::shift_left}, {">>", Op::shift_right}},
    {{"+", Op::add}, {"-", Op::subtract}},
    {{"*", Op::multiply}, {"/", Op::divide}, {"//", Op::floor_divide}, {"%", Op::modulo}},
};
constexpr std::size_t arithmetic_level = 2;  // `not` and comparisons bind just above this one.

Node binary(Op op, Node left, Node right) {
  Node node = operation(op, {});
  node.children.push_back(std::move(left));
  node.children.push_back(std::move(right));
  if (node_count(node) > max_expression_nodes) throw FormulaError("the expression is too large");
  return node;
}

Node call(const std::string& function, const std::vector<Node>& arguments) {
  const auto expect = [&](std::size_t count) {
    if (arguments.size() == count) return;
    throw FormulaError(
        fmt::format("{}() takes {} argument{}", function, count, count > 1 ? "s" : ""));
  };
  if (function == "min" || function == "max") {
    if (arguments.size() < 2) throw FormulaError(function + "() takes two or more arguments");
    Node result = arguments[0];
    for (std::size_t i = 1; i < arguments.size(); ++i) {
      result = binary(function == "min" ? Op::min : Op::max, std::move(result), arguments[i]);
    }
    return result;
  }
  if (function == "ceil_div" || function == "round_up" || function == "aligned") {
    expect(2);
    const Node& x = arguments[0];
    const Node& unit = arguments[1];
    if (function == "aligned") return binary(Op::equal, binary(Op::modulo, x, unit), literal(0));
    Node quotient = binary(Op::ceil_div, x, unit);
    return function == "ceil_div" ? quotient : binary(Op::multiply, std::move(quotient), unit);
  }
  static const std::map<std::string, Op> unary{
      {"abs", Op::abs},   {"sqrt", Op::sqrt},    {"log2", Op::log2},      {"floor", Op::floor},
      {"ceil", Op::ceil}, {"int", Op::truncate}, {"size_of", Op::size_of}};
  if (!unary.contains(function)) {
    std::vector<std::string> known{"min", "max", "ceil_div", "round_up", "aligned"};
    for (const auto& entry : unary) known.push_back(entry.first);
    throw FormulaError(unknown("function", function, known));
  }
  expect(1);
  return operation(unary.at(function), arguments);
}

// Recursive descent, by the levels of Python's grammar.
class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(tokenize(text)) {
    if (tokens_.size() > max_tokens) throw FormulaError("the expression is too long");
  }

  Node whole() {
    Node node = conditional();
    if (peek().kind != Token::Kind::end) throw FormulaError("unexpected " + shown());
    return node;
  }

 private:
  const Token& peek() const { return tokens_[next_]; }

  bool accept(std::string_view symbol) {
    if (peek().kind != Token::Kind::symbol || peek().text != symbol) return false;
    ++next_;
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol))
      throw FormulaError(fmt::format("expected '{}' before {}", symbol, shown()));
  }

  std::string shown() const {
    return peek().kind == Token::Kind::end ? peek().text : "'" + peek().text + "'";
  }

  Node conditional() {
    if (++nesting_ > max_nesting) throw FormulaError("the expression is nested too deeply");
    Node node = chain(0);
    if (accept("if")) {
      Node condition = chain(0);
      expect("else");
      node = operation(Op::choose, {std::move(condition), std::move(node), conditional()});
    }
    --nesting_;
    return node;
  }

  Node inversion() { return accept("not") ? operation(Op::negation, {inversion()}) : comparison(); }

  Node comparison() {
    Node left = chain(arithmetic_level);
    std::optional<Node> all;
    while (std::optional<Node> link = comparison_link(left)) {
      all = all ? binary(Op::both, std::move(*all), std::move(*link)) : std::move(*link);
    }
    return all.value_or(left);
  }

  // One link of `a < b <= c`. Replaces `left` with the next link's left side.
  std::optional<Node> comparison_link(Node& left) {
    if (accept("in")) return membership(left);
    if (accept("not")) {
      expect("in");
      return operation(Op::negation, {membership(left)});
    }
    static const std::map<std::string, Op> comparisons{
        {"<", Op::less},        {">", Op::less},   {"<=", Op::less_equal},
        {">=", Op::less_equal}, {"==", Op::equal}, {"!=", Op::not_equal}};
    for (const auto& [symbol, op] : comparisons) {
      if (!accept(symbol)) continue;
      const Node before = std::exchange(left, chain(arithmetic_level));
      return symbol[0] == '>' ? binary(op, left, before) : binary(op, before, left);
    }
    return std::nullopt;
  }

  Node membership(const Node& item) {
    const bool square = accept("[");
    if (!square && !accept("(")) throw FormulaError("expected a list after 'in'");
    Node any = literal(0);
    for (Node& member : list(square ? "]" : ")")) {
      any = binary(Op::either, std::move(any), binary(Op::equal, item, std::move(member)));
    }
    // Python would go on to compare the list, so that `x in [1] == True` never holds.
    if (Node unused; comparison_link(unused)) {
      throw FormulaError("put 'in' and its list in parentheses to compare the result");
    }
    return any;
  }

  std::vector<Node> list(std::string_view close) {
    std::vector<Node> items;
    while (!accept(close)) {
      items.push_back(conditional());
      if (accept(",")) continue;
      expect(close);
      break;
    }
    return items;
  }

  Node chain(std::size_t level) {
    if (level == binary_levels.size()) return factor();
    const auto operand = [&] {
      return level + 1 == arithmetic_level ? inversion() : chain(level + 1);
    };
    Node node = operand();
    while (peek().kind == Token::Kind::symbol && binary_levels[level].contains(peek().text)) {
      const Op op = binary_levels[level].at(tokens_[next_++].text);
      node = binary(op, std::move(node), operand());
    }
    return node;
  }

  Node factor() {
    if (accept("+")) return binary(Op::multiply, literal(1), factor());
    if (accept("-")) return binary(Op::multiply, literal(-1), factor());
    if (accept("~")) return binary(Op::bit_xor, literal(-1), factor());
    Node base = atom();
    return accept("**") ? binary(Op::power, std::move(base), factor()) : base;
  }

  Node atom() {
    if (accept("(")) {
      Node node = conditional();
      expect(")");
      return node;
    }
    const Token& token = peek();
    if (token.kind != Token::Kind::literal && token.kind != Token::Kind::name) {
      throw FormulaError("expected a value before " + shown());
    }
    ++next_;
    if (token.kind == Token::Kind::literal) return literal(token.value);
    return accept("(") ? call(token.text, list(")")) : name_node(token.text);
  }

  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int nesting_ = 0;
};

}  // namespace

Node parse_expression(std::string_view text) { return Parser(text).whole(); }

InputError Expression::failure(const std::string& cause) const {
  return {where, fmt::format("in '{}': {}", text.substr(0, 120), cause)};
}

Value Expression::value(const Scope& scope) const {
  return answering_for([&] { return runtime::evaluate(tree, scope); });
}

Integer Expression::integer(const Scope& scope) const {
  return answering_for([&] { return as_integer(value(scope)); });
}

double Expression::real(const Scope& scope) const {
  return answering_for([&] { return as_real(value(scope)); });
}

const runtime::ElementType& Expression::type(const Scope& scope) const {
  return *answering_for([&] { return &runtime::element_type(as_word(value(scope))); });
}

}  // namespace tilesmith
