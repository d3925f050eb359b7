#include "tuner/catalog/confinement.hpp"

#include <algorithm>
#include <cmath>

namespace tilesmith {
namespace {

// A size may move this far towards one that failed. An audit goes further from its own problem.
constexpr double size_reach = 2;

// A real argument that is this much larger than one that passed is taken to have overflowed.
constexpr double overflow_ratio = 1e3;

bool is_default(const runtime::Field& field, const Scope& problem) {
  return runtime::arithmetic::equal(problem.at(field.name),
                                    runtime::evaluate(*field.fallback, problem));
}

// Never more than half way, by ratio.
Node size_guard(const std::string& name, double passed, double failed) {
  const double bound =
      std::clamp(std::sqrt(passed * failed), passed / size_reach, passed * size_reach);
  return failed > passed
             ? operation(Op::less_equal, {name_node(name), literal(static_cast<Integer>(bound))})
             : operation(Op::less_equal,
                         {literal(static_cast<Integer>(std::ceil(bound))), name_node(name)});
}

// The first of these kinds that sets the two problems apart gets the blame. Arguments can come
// before sizes because the tuner also tries a failed problem's sizes with the default arguments.
std::vector<Node> guards_between(const Signature& signature, const Scope& passed,
                                 const Scope& failed) {
  std::vector<Node> overflows, unusual_arguments, others;
  for (const runtime::Field& field : signature.fields) {
    const Value& good = passed.at(field.name);
    const Value& bad = failed.at(field.name);
    if (good == bad) continue;
    if (field.role != Role::argument) {
      others.push_back(size_guard(field.name, as_real(good), as_real(bad)));
      continue;
    }
    if (is_default(field, passed) && is_default(field, failed)) continue;
    const Node name = name_node(field.name);
    const double usual = std::max(std::abs(as_real(good)), 1.0);
    const double ratio = std::abs(as_real(bad)) / usual;
    if (!runtime::is_integer(bad) && ratio >= overflow_ratio) {
      overflows.push_back(operation(
          Op::less_equal, {operation(Op::abs, {name}), literal(usual * std::sqrt(ratio))}));
    } else {
      const Node same = is_default(field, passed) ? *field.fallback : literal(good);
      (is_default(field, failed) ? others : unusual_arguments)
          .push_back(operation(Op::equal, {name, same}));
    }
  }
  return !overflows.empty() ? overflows : !unusual_arguments.empty() ? unusual_arguments : others;
}

}  // namespace

void confine(Node& plan, const Signature& signature, const Scope& passed, const Scope& failed) {
  for (const Node& holds : guards_between(signature, passed, failed)) {
    const std::string text =
        to_formula(holds) + " (it failed on " + problem_key(signature, failed) + ")";
    plan.children.push_back(form("guard", {literal(text), holds}));
  }
}

Scope with_default_arguments(const Signature& signature, Scope problem) {
  for (const runtime::Field& field : signature.fields) {
    if (field.role == Role::argument) {
      problem[field.name] = runtime::evaluate(*field.fallback, problem);
    }
  }
  return problem;
}

}  // namespace tilesmith
