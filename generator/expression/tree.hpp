// Builds, simplifies and prints the trees of runtime/formula.hpp.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "runtime/formula.hpp"
#include "support/values.hpp"

namespace tilesmith {

using runtime::Node;
using runtime::Op;

inline Node literal(Value value) { return {Op::literal, std::move(value), {}}; }
inline Node name_node(std::string name) { return {Op::name, std::move(name), {}}; }
inline Node operation(Op op, std::vector<Node> operands) { return {op, {}, std::move(operands)}; }
inline Node form(std::string head, std::vector<Node> children) {
  return {Op::form, std::move(head), std::move(children)};
}

inline Node operator+(const Node& a, const Node& b) { return operation(Op::add, {a, b}); }
inline Node operator-(const Node& a, const Node& b) { return operation(Op::subtract, {a, b}); }
inline Node operator*(const Node& a, const Node& b) { return operation(Op::multiply, {a, b}); }
inline Node operator<=(const Node& a, const Node& b) { return operation(Op::less_equal, {a, b}); }
inline Node equal_node(const Node& a, const Node& b) { return operation(Op::equal, {a, b}); }
inline Node abs_node(const Node& a) { return operation(Op::abs, {a}); }
inline Node multiple_of(const std::string& name, Integer unit) {
  return equal_node(operation(Op::modulo, {name_node(name), literal(unit)}), literal(0));
}

// The bytes that `count` elements of `type` take.
inline Node bytes_of(const Node& count, const Node& type) {
  return count * operation(Op::size_of, {type});
}

// Whether folding has decided a condition.
inline bool always_holds(const Node& node) { return node.op == Op::literal && is_true(node.value); }
inline bool never_holds(const Node& node) { return node.op == Op::literal && !is_true(node.value); }

// Puts in the values that `known` has, and computes what they decide. A part with no value, such
// as a division by zero, stays as it is: it may lie in a branch that is never taken.
Node fold(const Node& node, const Scope& known);

std::set<std::string> names_in(const Node& node);
std::size_t node_count(const Node& node);

// The inverse of runtime::read_tree.
std::string to_notation(const Node& node);

// As a manifest would write it, for people to read.
std::string to_formula(const Node& node);

// As a user would type it, words without quotes.
std::string to_text(const Value& value);

// Both scopes' names; `first` wins where they share one.
Scope merged(Scope first, const Scope& second);

}  // namespace tilesmith
