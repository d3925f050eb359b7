#include "generator/expression/tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace tilesmith {
namespace {

bool is_literal(const Node& node) { return node.op == Op::literal; }

// Parameters that are 1 leave many of these, which a header would compute for each new problem.
bool scales_by_one(const Node& node) {
  if (node.op != Op::multiply && node.op != Op::ceil_div) return false;
  const bool is_exact = node[0].op == Op::ceil_div || node[0].op == node.op;
  return is_exact && is_literal(node[1]) && node[1].value == Value(Integer{1});
}

bool is_call(const Node& node) { return node.op >= Op::min && !node.children.empty(); }

std::string_view spelling_of(const Node& node) {
  return node.op == Op::form
             ? std::string_view(as_word(node.value))
             : runtime::operator_spellings.at(static_cast<std::size_t>(node.op)).second;
}

std::string literal_notation(const Value& value) {
  if (runtime::is_word(value)) {
    std::ostringstream out;
    out << std::quoted(as_word(value));
    return out.str();
  }
  const std::string text = to_text(value);
  const bool reads_as_integer = text.find_first_of(".e") == std::string::npos;
  return reads_as_integer && !runtime::is_integer(value) ? text + ".0" : text;
}

}  // namespace

Node fold(const Node& node, const Scope& known) {
  if (node.op == Op::name) {
    const auto found = known.find(as_word(node.value));
    return found == known.end() ? node : literal(found->second);
  }
  Node result{node.op, node.value, {}};
  for (const Node& child : node.children) {
    result.children.push_back(fold(child, known));
    if (result.children.size() > 1 || !is_literal(result[0])) continue;
    const bool first = is_true(result[0].value);
    if (node.op == Op::choose) return fold(node[first ? 1 : 2], known);
    if (node.op == Op::both || node.op == Op::either) {
      return first == (node.op == Op::either) ? result[0] : fold(node[1], known);
    }
  }
  if (scales_by_one(result)) return std::move(result.children[0]);
  if (node.op == Op::form || !std::ranges::all_of(result.children, is_literal)) return result;
  try {
    return literal(runtime::evaluate(result, {}));
  } catch (const FormulaError&) {
    return result;
  }
}

std::set<std::string> names_in(const Node& node) {
  if (node.op == Op::name) return {as_word(node.value)};
  std::set<std::string> names;
  for (const Node& child : node.children) names.merge(names_in(child));
  return names;
}

std::size_t node_count(const Node& node) {
  std::size_t count = 1;
  for (const Node& child : node.children) count += node_count(child);
  return count;
}

std::string to_notation(const Node& node) {
  if (node.op == Op::literal) return literal_notation(node.value);
  if (node.op == Op::name) return as_word(node.value);
  std::string text = "(";
  text += spelling_of(node);
  for (const Node& child : node.children) (text += ' ') += to_notation(child);
  return text += ')';
}

std::string to_formula(const Node& node) {
  if (node.children.empty()) return to_notation(node);
  const std::string_view spelling = spelling_of(node);
  std::vector<std::string> operands;
  for (const Node& child : node.children) {
    const std::string text = to_formula(child);
    const bool bare = is_call(node) || is_call(child) || (child.children.empty() && text[0] != '-');
    operands.push_back(bare ? text : "(" + text + ")");
  }
  if (is_call(node)) return fmt::format("{}({})", spelling, fmt::join(operands, ", "));
  if (node.op == Op::negation) return "not " + operands[0];
  if (node.op == Op::choose) return operands[1] + " if " + operands[0] + " else " + operands[2];
  return fmt::format("{} {} {}", operands[0], spelling, operands[1]);
}

std::string to_text(const Value& value) {
  return std::visit([](const auto& each) { return fmt::format("{}", each); }, value);
}

Scope merged(Scope first, const Scope& second) {
  first.insert(second.begin(), second.end());
  return first;
}

}  // namespace tilesmith
