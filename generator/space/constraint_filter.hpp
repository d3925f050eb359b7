// Applies a family's rules while its parameters get their values, first to last. Each rule is
// applied as soon as it can be, and each part of one is computed only when its parameters change.
#pragma once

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
                   const Scope& pinned);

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
  std::string deepest_rejection() const;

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

  Node intern(Node node, std::map<Shape, std::size_t>& shapes);
  std::size_t depth_of(const Node& leaf) const;
  const Value& value_of(const Node& leaf);
  void compute(Term& term);
  bool passes(std::size_t depth, Mistake& mistake);

  const Family& family_;
  std::vector<std::vector<std::uint16_t>> options_;
  std::vector<Term> terms_;               // The parameters come first.
  std::vector<std::vector<Rule>> rules_;  // By depth.
  std::vector<std::size_t> set_at_;       // For each depth, the step that last reached it.
  std::size_t steps_ = 0;
  Configuration config_;
};

}  // namespace tilesmith
