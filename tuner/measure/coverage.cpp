#include "tuner/measure/coverage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tilesmith {
namespace {

// A call with five times the size may have a hundred times the work.
double work_ratio(const TestCase& test, const TestCase& tuned, const Signature& signature) {
  double growth = 1;
  for (const runtime::Field& field : signature.fields) {
    if (field.role != Role::size) continue;
    growth =
        std::max(growth, as_real(test.call.at(field.name)) / as_real(tuned.call.at(field.name)));
  }
  return growth * growth * growth;
}

}  // namespace

Coverage::Coverage(DeviceSession& session, const Operation& operation, const Scope& problem,
                   Seconds reference_time, bool has_whole_sums)
    : session_(session),
      operation_(operation),
      problem_(problem),
      tuned_(problem_cases(operation, problem, 0)[0]),
      reference_time_(reference_time),
      has_whole_sums_(has_whole_sums),
      kinds_(call_kinds(operation, problem)) {}

// None if the call is not legal.
std::vector<TestCase> Coverage::cases_of(const Guess& guess) const {
  try {
    return problem_cases(operation_, runtime::complete(operation_.signature, guess.call),
                         session_.settings.seed * 1000 + 500, guess.offsets);
  } catch (const runtime::IllegalCall&) {
    return {};
  } catch (const InputError&) {
    return {};  // Its buffers or its fills make no sense.
  }
}

// A reference that changes an output throughout on the problem must do so at other sizes too.
Demand Coverage::demand_on(const TestCase& test) {
  const auto is_resized_in_place = [&](const BufferCase& buffer) {
    const BufferCase& tuned = tuned_.buffers[&buffer - test.buffers.data()];
    return buffer.input && buffer.output && buffer.count() != tuned.count() && tuned.count() >= 32;
  };
  if (!operation_.reference_writes_outputs ||
      std::ranges::none_of(test.buffers, is_resized_in_place)) {
    return Demand::complete;
  }
  const auto [changes, fresh] = changes_throughout_.try_emplace(test.check);
  if (fresh) {
    TestCase own = problem_cases(operation_, problem_, test.seed)[test.check];
    own.demand = Demand::complete_in_place;
    for (BufferCase& buffer : own.buffers) buffer.by_sensitivity = false;  // Nothing is judged.
    changes->second = session_.try_scenario(operation_, own).has_value();
  }
  return changes->second ? Demand::complete_in_place : Demand::complete;
}

const Coverage::Staged& Coverage::stage(std::vector<TestCase> cases) {
  const auto [found, fresh] = staged_.try_emplace(cases[0].description);
  Staged& staged = found->second;
  if (!fresh) return staged;
  const auto cannot_check = [&](const TestCase& test, const std::string& why) -> const Staged& {
    return staged = {{}, fmt::format("there is no reference for {}: {}", test.description, why)};
  };
  for (TestCase& test : cases) {
    if (!has_answer(operation_, test, problem_)) return cannot_check(test, "it declines the call");
    test.demand = demand_on(test);
    test.time_limit = static_cast<unsigned>(5 + 20 * reference_time_.count());
    for (std::size_t i = 0; i < test.buffers.size(); ++i) {
      BufferCase& buffer = test.buffers[i];
      if (buffer.count() < std::min<Integer>(16, tuned_.buffers[i].count()))
        buffer.least_typical = 1;
    }
    try {
      session_.prepare(staged.scenarios.emplace_back(session_.scenario(operation_, test)));
    } catch (const WorkerLost&) {
      throw;
    } catch (const JobError& error) {
      return staged = {{}, error.what()};
    } catch (const InputError& error) {  // It has the sizes compiled in, and these do not compile.
      return cannot_check(test, error.what());
    }
  }
  if (auto sums = has_whole_sums_ ? whole_sums_case(cases[0]) : std::nullopt) {
    if (auto scenario = session_.try_scenario(operation_, *sums)) {
      staged.scenarios.push_back(std::move(*scenario));
    }
  }
  return staged;
}

// `cause` is empty if the plan, or the operation, declined every guess itself.
void Coverage::add_guards(const std::vector<Node>& conditions, const std::string& cause,
                          Node& plan) {
  std::vector<std::string> formulas;
  for (const Node& condition : conditions) {
    const Node guard =
        form("guard", {literal(to_formula(condition) + " (no other call was checked)"), condition});
    const auto is_same = [&](const Node& part) { return to_notation(part) == to_notation(guard); };
    if (std::ranges::any_of(plan.children, is_same)) continue;
    plan.children.insert(plan.children.begin(), guard);
    formulas.push_back(to_formula(condition));
  }
  const std::string text = fmt::format("{}", fmt::join(formulas, " and "));
  if (cause.empty() || text.empty() || !announced_.insert(text).second) return;
  session_.reporter.warn(fmt::format("a header will use this kernel only if {}, because: {}", text,
                                     cause.substr(0, cause.find('\n'))));
}

Verdict Coverage::check_kind(const CallKind& kind, const Runnable& runnable, Node& plan,
                             const CheckSuite& suite, Seconds limit) {
  const Integer sm_count = session_.device().identity.sm_count;
  add_guards(kind.assumed, "", plan);
  std::string cause;  // Why the first guess that the plan admits has not passed.
  for (const Guess& guess : kind.guesses) {
    if (!cause.empty() && guess.narrowed.empty()) continue;
    std::vector<TestCase> cases = cases_of(guess);
    if (cases.empty() || !admits(plan, cases[0], sm_count)) continue;
    const Seconds own_limit = limit * work_ratio(cases[0], tuned_, operation_.signature);
    const Staged& staged = stage(std::move(cases));
    Verdict verdict;
    for (const Scenario& scenario : staged.scenarios) {
      if (!verdict.ok() || !admits(plan, scenario.test, sm_count)) continue;
      verdict = suite.check(runnable, scenario, {.late_inputs = true}, own_limit);
    }
    if (!verdict.ok() && !kind.may_be_senseless) return verdict;
    if (verdict.ok() && staged.why_unchecked.empty()) {
      if (!cause.empty()) add_guards(guess.narrowed, cause, plan);
      return {};
    }
    if (cause.empty()) cause = verdict.ok() ? staged.why_unchecked : verdict.reason;
  }
  if (!cause.empty() || !kind.is_optional) add_guards(kind.excluded, cause, plan);
  return {};
}

Verdict Coverage::check(const Runnable& runnable, Node& plan, const CheckSuite& suite,
                        Seconds limit) {
  for (const CallKind& kind : kinds_) {
    Verdict verdict = check_kind(kind, runnable, plan, suite, limit);
    if (!verdict.ok()) return verdict;
  }
  return {};
}

}  // namespace tilesmith
