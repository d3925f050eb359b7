#include "generator/sieve.hpp"

#include <algorithm>

namespace tilesmith {
namespace {

Node reference_to(std::size_t term) { return {Op::name, static_cast<Integer>(term), {}}; }

}  // namespace

Sieve::Sieve(const Family& family, std::vector<Expression> rules, Scope known, const Scope& pinned)
    : family_(family),
      rules_(family.parameters.size() + 1),
      set_at_(rules_.size()),
      choice_(family.parameters.size()) {
  std::map<Shape, std::size_t> shapes;
  for (const auto& [name, values] : family.parameters) {
    const auto pin = pinned.find(name);
    std::vector<std::uint16_t>& options = options_.emplace_back();
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (pin == pinned.end() || runtime::arithmetic::equal(pin->second, values[index]))
        options.push_back(static_cast<std::uint16_t>(index));
    }
    // No rule need wait for a parameter that has one value.
    if (options.size() == 1) known[name] = values[options[0]];
    shapes[{{Op::name, name}}] = terms_.size();
    terms_.push_back({{}, terms_.size() + 1});
  }
  for (Expression& rule : rules) {
    const Node root = intern(fold(rule.tree, known), shapes);
    rules_[depth_of(root)].push_back({root, std::move(rule)});
  }
}

// Derived names were replaced by their definitions, so rules have much in common.
Node Sieve::intern(Node node, std::map<Shape, std::size_t>& shapes) {
  if (node.op == Op::literal) return node;
  Shape shape{{node.op, node.value}};
  std::size_t depth = 0;
  for (Node& child : node.children) {
    child = intern(std::move(child), shapes);
    shape.emplace_back(child.op, child.value);
    depth = std::max(depth, depth_of(child));
  }
  const auto [entry, is_new] = shapes.try_emplace(shape, terms_.size());
  if (is_new) terms_.push_back({std::move(node), depth});
  return reference_to(entry->second);
}

std::size_t Sieve::depth_of(const Node& leaf) const {
  return leaf.op == Op::name ? terms_[as_integer(leaf.value)].depth : 0;
}

const Value& Sieve::value_of(const Node& leaf) {
  if (leaf.op == Op::literal) return leaf.value;
  const auto index = static_cast<std::size_t>(std::get<Integer>(leaf.value));
  if (index < choice_.size()) return family_.parameters[index].values[choice_[index]];
  Term& term = terms_[index];
  if (term.step != set_at_[term.depth]) compute(term);
  return term.value;
}

// Inlined, the arithmetic sheds most of its checks of types.
[[gnu::flatten]] void Sieve::compute(Term& term) {
  const Node& node = term.node;
  // Nearly all terms are of the first kind, which needs no copy of its operands.
  if (node.children.size() == 2 && node.op != Op::both && node.op != Op::either) {
    const Value& first = value_of(node.children[0]);
    term.value = runtime::apply_operator(node.op, first, value_of(node.children[1]));
  } else {
    term.value = runtime::evaluate_with(node, [this](const Node& name) { return value_of(name); });
  }
  term.step = set_at_[term.depth];
}

bool Sieve::passes(std::size_t depth, Mistake& mistake) {
  for (Rule& rule : rules_[depth]) {
    try {
      if (is_true(value_of(rule.root))) continue;
      rule.has_rejected = true;
      return false;
    } catch (const FormulaError& error) {
      if (!mistake) mistake = rule.origin.failure(error.what());
    }
  }
  return true;
}

std::string Sieve::last_obstacle() const {
  std::string text;
  for (const std::vector<Rule>& level : rules_) {
    for (const Rule& rule : level) {
      if (rule.has_rejected) text = rule.origin.text;
    }
  }
  return text;
}

}  // namespace tilesmith
