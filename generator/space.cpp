#include "generator/space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "generator/scratch.hpp"

namespace tilesmith {
namespace {

struct Rule {
  Node tree;  // Each name's value is its parameter's index.
  const Expression* origin = nullptr;
  std::size_t rejections = 0;
};

std::vector<Expression> all_rules(const Family& family, const Situation& situation) {
  const Program& program = family.program;
  std::vector<Expression> rules = family.constraints;
  rules.insert(rules.end(), program.guards.begin(), program.guards.end());
  rules.insert(rules.end(), program.steps.limits.begin(), program.steps.limits.end());
  if (situation.deterministic) {
    rules.push_back({operation(Op::negation, {family.atomics.tree}),
                     "no atomics in a deterministic campaign", family.atomics.where});
  }
  if (situation.max_workspace && !program.scratch_bytes.empty()) {
    std::vector<Node> sizes;
    for (const auto& scratch : program.scratch_bytes) sizes.push_back(scratch.second.tree);
    const Node total = scratch_span(sizes);
    rules.push_back({operation(Op::less_equal, {total, literal(*situation.max_workspace)}),
                     "scratch <= max_workspace", program.scratch_bytes[0].second.where});
  }
  return rules;
}

class Enumerator {
 public:
  Enumerator(const Family& family, const Scope& pinned)
      : family_(family),
        pinned_(pinned),
        rules_(family.parameters.size() + 1),
        choice_(family.parameters.size()) {}

  void add(const Expression& origin, const Scope& known) {
    Rule rule{fold(origin.tree, known), &origin};
    const std::size_t depth = bind(rule.tree);
    rules_[depth].push_back(std::move(rule));
  }

  Space run() && {
    descend(0);
    if (space_.choices.empty()) {
      // The deepest rule that rejected anything is the one that stopped the last survivors.
      for (const std::vector<Rule>& level : rules_) {
        for (const Rule& rule : level) {
          if (rule.rejections > 0) space_.why_empty = "no variant meets " + rule.origin->text;
        }
      }
    }
    return std::move(space_);
  }

 private:
  // Returns how many parameters must have values before `node` can be evaluated.
  std::size_t bind(Node& node) const {
    std::size_t depth = 0;
    if (node.op == Op::name) {
      const auto& parameters = family_.parameters;
      const auto index =
          std::ranges::find(parameters, as_word(node.value), &Parameter::name) - parameters.begin();
      node.value = Integer{index};
      depth = static_cast<std::size_t>(index) + 1;
    }
    for (Node& child : node.children) depth = std::max(depth, bind(child));
    return depth;
  }

  bool holds(const Rule& rule) const {
    return is_true(runtime::evaluate_with(rule.tree, [&](const Node& name) {
      const auto index = static_cast<std::size_t>(std::get<Integer>(name.value));
      return family_.parameters[index].values[choice_[index]];
    }));
  }

  // A rule with no value is a mistake only if no other rule rejects the variant. That other may
  // come later, as it waits for all of its parameters, so the mistake is carried along.
  void descend(std::size_t depth, std::optional<InputError> mistake = std::nullopt) {
    for (Rule& rule : rules_[depth]) {
      try {
        if (holds(rule)) continue;
        ++rule.rejections;
        return;
      } catch (const FormulaError& error) {
        if (!mistake) mistake = rule.origin->failure(error.what());
      }
    }
    if (depth == choice_.size()) {
      if (mistake) throw InputError(*mistake);
      if (space_.choices.size() == max_space_size) {
        throw InputError({}, fmt::format("the family {} has more than {} valid variants",
                                         family_.name, max_space_size));
      }
      space_.choices.push_back(choice_);
      return;
    }
    const Parameter& parameter = family_.parameters[depth];
    const auto pin = pinned_.find(parameter.name);
    for (std::size_t index = 0; index < parameter.values.size(); ++index) {
      if (pin != pinned_.end() && !runtime::arithmetic::equal(pin->second, parameter.values[index]))
        continue;
      choice_[depth] = static_cast<std::uint16_t>(index);
      descend(depth + 1, mistake);
    }
  }

  const Family& family_;
  const Scope& pinned_;
  std::vector<std::vector<Rule>> rules_;  // By the number of parameters that they need.
  Choice choice_;
  Space space_;
};

}  // namespace

Space list_space(const Family& family, const Situation& situation, const Scope& pinned) {
  Scope known = runtime::with_buffers_at(*situation.signature,
                                         merged(situation.problem, facts(situation.target)),
                                         runtime::aligned_address);
  for (const auto& scratch : family.program.scratch_bytes) {
    known[scratch.first] = runtime::aligned_address;
  }
  if (const Expression* unmet = unmet_requirement(family, known)) {
    return {{}, "it requires " + unmet->text};
  }
  for (const auto& pin : pinned) {
    const auto parameter = std::ranges::find(family.parameters, pin.first, &Parameter::name);
    if (parameter == family.parameters.end()) return {{}, "it has no parameter " + pin.first};
    const auto is_pinned = [&](const Value& value) {
      return runtime::arithmetic::equal(value, pin.second);
    };
    if (std::ranges::none_of(parameter->values, is_pinned)) {
      return {{}, fmt::format("its {} is never {}", pin.first, to_text(pin.second))};
    }
  }
  const std::vector<Expression> rules = all_rules(family, situation);
  Enumerator enumerator(family, pinned);
  for (const Expression& rule : rules) enumerator.add(rule, known);
  return std::move(enumerator).run();
}

Scope take_pins(std::vector<Setting>& settings, const std::vector<const Family*>& families) {
  Scope pins;
  std::erase_if(settings, [&](const Setting& setting) {
    std::vector<Value> values;
    for (const Family* family : families) {
      for (const Parameter& parameter : family->parameters) {
        if (parameter.name != setting.name) continue;
        for (const Value& value : parameter.values) {
          if (std::ranges::count(values, value) == 0) values.push_back(value);
        }
      }
    }
    if (values.empty()) return false;
    pins[setting.name] = pick_choice(setting.name, values, setting.text, setting.where);
    return true;
  });
  return pins;
}

}  // namespace tilesmith
