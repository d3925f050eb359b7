#include "tuner/measure/examiner.hpp"

#include <fmt/format.h>

#include <cmath>

#include "runtime/notation.hpp"
#include "tuner/measure/statistics.hpp"
#include "tuner/worker/fixture.hpp"

namespace tilesmith {
namespace {

// One check that a wrong kernel could fail is enough. The others may be of special inputs.
void require_telling_check(Laboratory& laboratory, const std::vector<Scenario>& checks) {
  std::string first_complaint;
  for (const Scenario& check : checks) {
    Scenario demanding = check;
    demanding.test.demand = Demand::telling;
    try {
      return laboratory.prepare(demanding);
    } catch (const JobError& error) {
      const std::string_view message = error.what();
      const std::size_t start = message.find(cannot_fail);
      if (start == std::string_view::npos) throw;
      if (first_complaint.empty()) first_complaint = message.substr(start);
    }
  }
  throw JobError(first_complaint);
}

// An author should hear of a reference that fails a listed call before the search, whose results
// the cure would make stale.
void rehearse(Laboratory& laboratory, const std::vector<Scenario>& awkward) {
  try {
    for (const Scenario& scenario : awkward) laboratory.prepare(scenario);
  } catch (const WorkerLost&) {
    throw;
  } catch (const JobError& error) {
    throw JobError(std::string(error.what()) +
                   "\nIf the kernel is not meant for that call, take it out of `awkward_calls`");
  }
}

}  // namespace

Examiner::Examiner(Laboratory& laboratory, const Operation& operation, Scope problem)
    : laboratory_(laboratory),
      operation_(operation),
      problem_(std::move(problem)),
      course_(stage()),
      standard_{.timeout = laboratory.settings.timeout} {
  if (operation.screening.empty()) course_.prepare();
  standard_.floor_ms = measure_floor();
  miniature_ =
      Miniature::of(laboratory, operation, problem_, floor_ms(), course_.timed().test.seed);
  // Beside a miniature that ranks, the problem's other references can wait for the winner.
  (ranks_on_miniature() ? miniature_->course() : course_).prepare();
}

// The awkward calls are staged with the problem's own, so that the next problem can keep them.
Course Examiner::stage() {
  const std::uint64_t seed = laboratory_.settings.seed * 1000;
  std::vector<TestCase> cases = problem_cases(operation_, problem_, seed);
  const auto own = std::ssize(cases);
  std::ranges::move(awkward_cases(operation_, problem_, seed + 100), std::back_inserter(cases));
  const std::vector<Scenario> staged = laboratory_.stage(operation_, cases);
  awkward_.assign(staged.begin() + own, staged.end());
  std::vector<Scenario> checks(staged.begin(), staged.begin() + own);
  const Seconds before = laboratory_.ledger.spent(Activity::references);
  if (!operation_.is_builtin) require_telling_check(laboratory_, checks);
  const Seconds reference_time = laboratory_.ledger.spent(Activity::references) - before;
  if (operation_.reference_writes_outputs) rehearse(laboratory_, awkward_);
  std::optional<Scenario> sums;
  if (const auto test = whole_sums_case(cases[0]))
    sums = laboratory_.try_scenario(operation_, *test);
  if (sums) checks.push_back(*sums);
  coverage_.emplace(laboratory_, operation_, problem_, reference_time, sums.has_value());
  return {laboratory_, std::move(checks)};
}

// Of a kernel that is no variant: its failure is the job's.
double Examiner::trusted_time(const Contender& contender, const char* what) {
  std::vector<double> samples;
  for (Integer calls = 1; samples.size() < 5;) {
    const Verdict verdict = course_.sample(contender, calls, false, Seconds(300));
    if (!verdict.ok())
      throw JobError(fmt::format("cannot measure the {}: {}", what, verdict.reason));
    samples.push_back(verdict.ms);
    if (samples.size() == 3 && verdict.ms >= dear_call_ms) break;
    if (samples.size() <= 2) calls = calls_per_sample(verdict.ms);
  }
  laboratory_.worker.withdraw(contender);
  return estimate({samples.begin() + 2, samples.end()}).median;
}

double Examiner::measure_floor() {
  Turn turn = take_turn();
  // The problem before, or this one's reference, may have left the card slowed.
  laboratory_.rest();
  // A small grid starts sooner, and a large one keeps more loads in flight.
  double memory_ms = INFINITY;
  for (const Integer blocks_per_sm : {1, 2, 4}) {
    const Contender reader{.kind = Contender::Kind::reader,
                           .index = blocks_per_sm,
                           .amount = static_cast<Integer>(bytes())};
    memory_ms = std::min(memory_ms, trusted_time(reader, "memory floor"));
  }
  turn.reset();  // Nobody should wait for our compiler.
  if (!operation_.ceiling) return memory_ms;
  double& rate = laboratory_.peak_flops_per_ms[attribute_key(operation_.signature, problem_)];
  if (rate == 0) {
    const BuildContext context = laboratory_.context(operation_, problem_);
    const Contender ceiling{.executable =
                                laboratory_.build(operation_.ceiling->program, context, "ceiling")};
    rate = operation_.ceiling->flops.real(merged(problem_, facts(context.target))) /
           trusted_time(ceiling, "ceiling");
  }
  return std::max(memory_ms, flops() / rate);
}

Verdict Examiner::check(const Contender& contender) {
  return course_.check(contender, course_.timed(), {}, time_limit());
}

Verdict Examiner::sample(const Contender& contender, Integer calls, bool inspect) {
  return course_.sample(contender, calls, inspect, time_limit());
}

// Rests as long as the samples keep a card from its power limit, however many lanes and rounds
// there are. A call of a quarter of a millisecond or more is heavy work, and is timed as such.
Verdict Examiner::sample_to_report(const Contender& contender, Integer calls, bool inspect) {
  if (calls > calls_per_sample(0.25)) laboratory_.rest();
  return sample(contender, calls, inspect);
}

Measurement Examiner::screen(const Contender& contender) {
  return course_.screen(contender, standard_);
}

Measurement Examiner::try_out(const Contender& contender) {
  if (!miniature_) return screen(contender);
  return miniature_->screen(contender, standard_, [&] { return screen(contender); });
}

// An operation that declares `screening` has asked for frugality.
bool Examiner::is_dear(double ms) const {
  return ms >= (ranks_on_miniature() ? dear_call_ms / 10 : dear_call_ms);
}

Verdict Examiner::audit(const Contender& contender, double ms, bool identical_bits) {
  const Seconds limit = time_limit();
  Verdict verdict;
  if (!is_dear(ms)) {
    verdict = course_.audit(contender, ms, identical_bits, limit);
  } else {
    if (miniature_ && miniature_->admits(contender)) {
      verdict = miniature_->audit(contender, ms, identical_bits, limit);
    }
    if (verdict.ok()) verdict = course_.audit_briefly(contender, identical_bits, limit);
  }
  for (const Scenario& scenario : awkward_) {
    if (!verdict.ok() || !course_.refusal(contender, scenario).empty()) continue;
    verdict = course_.check(contender, scenario, {.late_inputs = true}, limit);
  }
  if (!verdict.ok()) return verdict;
  Node plan = runtime::read_tree(contender.executable.plan);
  verdict = coverage_->check(contender, plan, course_, limit);
  guarded_plans_[contender.id] = to_notation(plan);
  return verdict;
}

Verdict Examiner::audit_stand_in(const Contender& contender, bool identical_bits) {
  // It was not tuned for this problem, and may be far slower than the best.
  least_limit_ =
      std::max(Standard{{}, floor_ms()}.limit(), Standard{best_ms(), floor_ms()}.limit());
  Verdict verdict = check(contender);
  if (verdict.ok()) verdict = audit(contender, verdict.ms, identical_bits);
  least_limit_ = {};
  return verdict;
}

Verdict Examiner::audit_general(const Contender& contender, bool identical_bits) {
  for (const Scenario& scenario : awkward_) {
    if (const std::string why = course_.refusal(contender, scenario); !why.empty()) {
      return {Outcome::launch_refused, why + ", on " + scenario.test.description};
    }
  }
  return audit_stand_in(contender, identical_bits);
}

Named<Contender> Examiner::baselines() {
  const Integer workspace = laboratory_.settings.max_workspace;
  Named<Contender> result;
  for (std::string& name :
       laboratory_.worker.baselines(operation_.name(), course_.timed(), workspace)) {
    result.emplace_back(
        std::move(name),
        Contender{Contender::Kind::baseline, {}, operation_.name(), std::ssize(result), workspace});
  }
  return result;
}

}  // namespace tilesmith
