// Applies a family's rules while its parameters get their values, first to last. Each rule is
// applied as soon as it can be, and each part of one is computed only when its parameters change.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <span>

#include "generator/manifest/family.hpp"

namespace tilesmith {

class ConstraintFilter {
 public:
  // A rule with no value is a mistake only if no other rule rejects the variant. That other may
  // come later, as it waits for all of its parameters, so the mistake is carried along.
  using Mistake = std::optional<InputError>;

  // `known` has all that the rules mention, but for the parameters.
  ConstraintFilter(const Family& family, std::vector<Expression> rules, Scope known,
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

  // The indices of the values that a parameter may take.
  std::span<const std::uint16_t> options(std::size_t parameter) const {
    return options_[parameter];
  }

  // Applies the rules that mention no parameter.
  bool begin(Mistake& mistake) { return passes(0, mistake); }

  // Whether the configuration is still valid. All earlier parameters must have been set, in order.
  bool set(std::size_t parameter, std::uint16_t index, Mistake& mistake) {
    config_[parameter] = index;
    set_at_[parameter + 1] = ++steps_;
    return rules_[parameter + 1].empty() || passes(parameter + 1, mistake);
  }

  const Configuration& config() const { return config_; }
  std::size_t steps() const { return steps_; }

  // The deepest rule that has rejected anything, which is the one that stopped the last survivors.
  std::string deepest_rejection() const {
    std::string text;
    for (const std::vector<Rule>& level : rules_) {
      for (const Rule& rule : level) {
        if (rule.has_rejected) text = rule.origin.text;
      }
    }
    return text;
  }

 private:
  // A parameter, or one operator on literals and on other terms. Names hold the indices of those.
  struct Term {
    Node node;
    std::size_t depth = 0;  // How many parameters must be set before it has a value.
    Value value;
    std::size_t step = -1;  // That of its last parameter, when the value was computed.
  };

  struct Rule {
    Node root;
    Expression origin;
    bool has_rejected = false;
  };

  using Shape = std::vector<std::pair<Op, Value>>;

  // Most of a listing is these operators on integers. Returns false for the rest, and on overflow.
  static bool apply_quickly(Op op, const Value& first, const Value& second, Value& result) {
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

  // Derived names were replaced by their definitions, so rules have much in common.
  Node intern(Node node, std::map<Shape, std::size_t>& shapes) {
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
    return {Op::name, static_cast<Integer>(entry->second), {}};
  }

  std::size_t depth_of(const Node& leaf) const {
    return leaf.op == Op::name ? terms_[as_integer(leaf.value)].depth : 0;
  }

  const Value& value_of(const Node& leaf) {
    if (leaf.op == Op::literal) return leaf.value;
    const auto index = static_cast<std::size_t>(std::get<Integer>(leaf.value));
    if (index < config_.size()) return family_.parameters[index].values[config_[index]];
    Term& term = terms_[index];
    if (term.step != set_at_[term.depth]) compute(term);
    return term.value;
  }

  void compute(Term& term) {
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

  bool passes(std::size_t depth, Mistake& mistake) {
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

  const Family& family_;
  std::vector<std::vector<std::uint16_t>> options_;
  std::vector<Term> terms_;               // The parameters come first.
  std::vector<std::vector<Rule>> rules_;  // By depth.
  std::vector<std::size_t> set_at_;       // For each depth, the step that last reached it.
  std::size_t steps_ = 0;
  Configuration config_;
};

}  // namespace tilesmith
