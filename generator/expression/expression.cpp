#include "generator/expression/expression.hpp"

#include <fmt/format.h>

#include <map>
#include <optional>
#include <tuple>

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

// A list or a tuple is a form while it is parsed, and must be gone by the end.
bool is_sequence(const Node& node) { return node.op == Op::form; }

void require_no_sequence(const Node& node) {
  if (is_sequence(node)) {
    throw FormulaError(
        "a list or tuple can only be compared, follow 'in', or go to min, max, sum, all or any");
  }
  for (const Node& child : node.children) require_no_sequence(child);
}

Node binary(Op op, Node left, Node right) {
  Node node = operation(op, {});
  node.children.push_back(std::move(left));
  node.children.push_back(std::move(right));
  if (node_count(node) > max_expression_nodes) throw FormulaError("the expression is too large");
  return node;
}

Node truth(Node node) {
  return operation(Op::negation, {operation(Op::negation, {std::move(node)})});
}

// Sequences compare by their first items that differ, or else by their lengths.
Node compare(Op op, const Node& left, const Node& right) {
  if (!is_sequence(left) || !is_sequence(right)) return binary(op, left, right);
  if (left.value != right.value) throw FormulaError("a list cannot be compared with a tuple");
  if (op == Op::not_equal) return operation(Op::negation, {compare(Op::equal, left, right)});
  Node rest = binary(op, literal(std::ssize(left.children)), literal(std::ssize(right.children)));
  for (std::size_t i = std::min(left.children.size(), right.children.size()); i-- > 0;) {
    rest = binary(Op::both, compare(Op::equal, left[i], right[i]), std::move(rest));
    if (op != Op::equal)
      rest = binary(Op::either, compare(Op::less, left[i], right[i]), std::move(rest));
  }
  return rest;
}

Node is_in_range(const Node& item, std::vector<Node> bounds) {
  if (bounds.empty() || bounds.size() > 3)
    throw FormulaError("range() takes one to three arguments");
  if (bounds.size() == 1) bounds.insert(bounds.begin(), literal(0));
  if (bounds.size() == 2) bounds.push_back(literal(1));
  const auto& [start, stop, step] = std::tie(bounds[0], bounds[1], bounds[2]);
  const Node rising =
      binary(Op::both, binary(Op::less_equal, start, item), binary(Op::less, item, stop));
  const Node falling =
      binary(Op::both, binary(Op::less_equal, item, start), binary(Op::less, stop, item));
  const Node remainder = binary(Op::modulo, binary(Op::subtract, item, start), step);
  return binary(Op::both, binary(Op::equal, remainder, literal(0)),
                operation(Op::choose, {binary(Op::less, literal(0), step), rising, falling}));
}

// Nothing unless `function` is one of those that combine any number of values.
std::optional<Node> reduction(const std::string& function, const std::vector<Node>& arguments) {
  static const std::map<std::string, Op> reductions{
      {"min", Op::min}, {"max", Op::max}, {"sum", Op::add}, {"all", Op::both}, {"any", Op::either}};
  if (!reductions.contains(function)) return std::nullopt;
  const Op op = reductions.at(function);
  const bool picks = op == Op::min || op == Op::max;
  const bool has_list = arguments.size() == 1 && is_sequence(arguments[0]);
  std::vector<Node> items = has_list ? arguments[0].children : arguments;
  if (picks && items.size() < (has_list ? 1 : 2))
    throw FormulaError(function + "() takes two or more arguments, or a list of values");
  if (!picks && !has_list) throw FormulaError(function + "() takes one list");
  if (!picks) items.insert(items.begin(), literal(op == Op::both ? 1 : 0));
  Node result = items[0];
  for (std::size_t i = 1; i < items.size(); ++i) result = binary(op, std::move(result), items[i]);
  return picks || op == Op::add ? result : truth(std::move(result));
}

Node call(const std::string& function, const std::vector<Node>& arguments) {
  if (std::optional<Node> result = reduction(function, arguments)) return std::move(*result);
  const auto expect = [&](std::size_t count) {
    if (arguments.size() == count) return;
    throw FormulaError(
        fmt::format("{}() takes {} argument{}", function, count, count > 1 ? "s" : ""));
  };
  if (function == "pow") {
    expect(2);
    return binary(Op::power, arguments[0], arguments[1]);
  }
  if (function == "float" || function == "bool") {
    expect(1);
    return function == "bool" ? truth(arguments[0])
                              : binary(Op::multiply, literal(1.0), arguments[0]);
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
    std::vector<std::string> known{"min", "max", "ceil_div", "round_up", "aligned", "sum",
                                   "all", "any", "pow",      "float",    "bool"};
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
    require_no_sequence(node);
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
      return symbol[0] == '>' ? compare(op, left, before) : compare(op, before, left);
    }
    return std::nullopt;
  }

  Node membership(const Node& item) {
    const bool is_range = peek().kind == Token::Kind::name && peek().text == "range";
    if (is_range) ++next_;
    const bool square = !is_range && accept("[");
    if (!square && !accept("(")) throw FormulaError("expected a list or range() after 'in'");
    const std::vector<Node> members = list(square ? "]" : ")");
    Node any = is_range ? is_in_range(item, members) : literal(0);
    for (std::size_t i = 0; !is_range && i < members.size(); ++i) {
      any = binary(Op::either, std::move(any), compare(Op::equal, item, members[i]));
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
    if (accept("[")) return form("list", list("]"));
    if (accept("(")) {
      Node node = conditional();
      if (accept(",")) {
        std::vector<Node> items = list(")");
        items.insert(items.begin(), std::move(node));
        return form("tuple", std::move(items));
      }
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
