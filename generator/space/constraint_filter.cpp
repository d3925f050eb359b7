#include "generator/space/constraint_filter.hpp"

#include <algorithm>

namespace tilesmith {
namespace {

Node reference_to(std::size_t term) { return {Op::name, static_cast<Integer>(term), {}}; }

// Most of a listing is these operators on integers. Returns false for the rest, and on overflow.
bool apply_quickly(Op op, const Value& first, const Value& second, Value& result) {
  const auto* a = std::get_if<Integer>(&first);
  const auto* b = std::get_if<Integer>(&second);
  auto* out = std::get_if<Integer>(&result);
  if (a == nullptr || b == nullptr || out == nullptr) return false;
  switch (op) {
    case Op::add: return !__builtin_add_overflow(*a, *b, out);
    case Op::subtract: return !__builtin_sub_overflow(*a, *b, out);
    case Op::multiply: return !__builtin_mul_overflow(*a, *b, out);
    case Op::less: *out = *a < *b ? 1 : 0; return true;
    case Op::less_equal: *out = *a <= *b ? 1 : 0; return true;
    case Op::equal: *out = *a == *b ? 1 : 0; return true;
    default: return false;
  }
}

}  // namespace

ConstraintFilter::ConstraintFilter(const Family& family, std::vector<Expression> rules, Scope known,
                                   const Scope& pinned)
    : family_(family),
      rules_(family.parameters.size() + 1),
      set_at_(rules_.size()),
      config_(family.parameters.size()) {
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
Node ConstraintFilter::intern(Node node, std::map<Shape, std::size_t>& shapes) {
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

std::size_t ConstraintFilter::depth_of(const Node& leaf) const {
  return leaf.op == Op::name ? terms_[as_integer(leaf.value)].depth : 0;
}

const Value& ConstraintFilter::value_of(const Node& leaf) {
  if (leaf.op == Op::literal) return leaf.value;
  const auto index = static_cast<std::size_t>(std::get<Integer>(leaf.value));
  if (index < config_.size()) return family_.parameters[index].values[config_[index]];
  Term& term = terms_[index];
  if (term.step != set_at_[term.depth]) compute(term);
  return term.value;
}

void ConstraintFilter::compute(Term& term) {
  const Op op = term.node.op;
  const std::vector<Node>& operands = term.node.children;
  const Value& first = value_of(operands[0]);
  if (op == Op::choose) {
    term.value = value_of(operands[is_true(first) ? 1 : 2]);
  } else if (op == Op::both || op == Op::either) {
    term.value = is_true(first) == (op == Op::either) ? first : value_of(operands[1]);
  } else if (operands.size() == 1) {
    term.value = runtime::apply_operator(op, first);
  } else if (const Value& second = value_of(operands[1]);
             !apply_quickly(op, first, second, term.value)) {
    term.value = runtime::apply_operator(op, first, second);
  }
  term.step = set_at_[term.depth];
}

bool ConstraintFilter::passes(std::size_t depth, Mistake& mistake) {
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

std::string ConstraintFilter::deepest_rejection() const {
  std::string text;
  for (const std::vector<Rule>& level : rules_) {
    for (const Rule& rule : level) {
      if (rule.has_rejected) text = rule.origin.text;
    }
  }
  return text;
}

}  // namespace tilesmith
