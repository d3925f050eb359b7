#include "tuner/search/cost_terms.hpp"

#include <algorithm>
#include <cmath>

#include "support/lists.hpp"

namespace tilesmith {
namespace {

constexpr double largest_term = 1e38;  // That a float holds.

// Whether the step runs, how many blocks its busiest multiprocessor gets, and their arithmetic.
void add_step_terms(const Node& step, const Node& runs, const Node& flops,
                    std::vector<Node>& terms) {
  if (step.is("when")) return add_step_terms(step[1], step[0], flops, terms);
  const auto add = [&](const Node& term) {
    terms.push_back(operation(Op::choose, {runs, term, literal(Integer{0})}));
  };
  add(step.is("repeat") ? step[1] : literal(Integer{1}));
  if (!step.is("launch")) return;
  Node blocks = literal(Integer{1});
  for (const Node& size : step.find("grid")->children) blocks = blocks * size;
  const Node waves = operation(Op::ceil_div, {blocks, name_node("sm_count")});
  const Node each = operation(Op::divide, {flops, operation(Op::max, {blocks, literal(1.0)})});
  add(waves);
  add(waves * each);
}

std::vector<Node> term_formulas(const Operation& operation, const Family& family) {
  std::vector<Node> terms{literal(1.0), operation.flops.tree, operation.bytes.tree};
  append(terms, transformed(family.cost_terms, &Expression::tree));
  if (!family.cost_terms.empty()) return terms;
  for (const Expression& step : family.program.steps.forms) {
    add_step_terms(step.tree, literal(Integer{1}), operation.flops.tree, terms);
  }
  return terms;
}

}  // namespace

CostTerms::CostTerms(const Operation& operation, const Family& family)
    : formulas(term_formulas(operation, family)),
      slots_(transformed(formulas, [&](const Node& formula) { return tape_.add(formula); })) {}

std::vector<float> CostTerms::at(Scope& call, const Scope& values,
                                 const std::vector<Guard>& guards) {
  for (const auto& [name, value] : values) call[name] = value;
  tape_.set(call);
  const auto holds = [&](Guard guard) { return tape_.is_true(guard); };
  const auto value = [&](runtime::Tape::Slot term) {
    return static_cast<float>(std::clamp(as_real(tape_.value(term)), 0.0, largest_term));
  };
  try {
    if (std::ranges::all_of(guards, holds)) return transformed(slots_, value);
  } catch (const FormulaError&) {
    // A header passes over such a call too.
  }
  std::vector<float> none(slots_.size());
  none[0] = INFINITY;
  return none;
}

}  // namespace tilesmith
