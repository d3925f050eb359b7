#include "tuner/campaign/invariant_problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "runtime/notation.hpp"
#include "support/units.hpp"
#include "tuner/catalog/invariant_winners.hpp"
#include "tuner/search/search_space.hpp"

namespace tilesmith {
namespace {

constexpr std::size_t relatives_to_try = 4;

// A variant from a problem of other sizes seldom suits this one. Those of this one's space that
// differ from it least may, and often add in the same order.
std::vector<Variant> with_relatives(const Variant& variant, const SearchSpace& space) {
  if (space.find(variant)) return {variant};
  std::vector<std::tuple<std::size_t, int, std::size_t>> by_distance;  // The last is the point.
  for (std::size_t point = 0; point < space.points.size(); ++point) {
    const auto& [family, config] = space.points[point];
    if (space.origins[family] != variant.family) continue;
    const int steps = std::inner_product(config.begin(), config.end(), variant.config.begin(), 0,
                                         std::plus(), [](int a, int b) { return std::abs(a - b); });
    by_distance.emplace_back(differing_parameters(config, variant.config), steps, point);
  }
  std::ranges::sort(by_distance);
  by_distance.resize(std::min(by_distance.size(), relatives_to_try));
  std::vector<Variant> relatives =
      transformed(by_distance, [&](const auto& each) { return space.variant(std::get<2>(each)); });
  relatives.push_back(variant);
  return relatives;
}

}  // namespace

InvariantProblem::InvariantProblem(const Run& run, std::size_t index, Integer fewest)
    : run_(run),
      index_(index),
      problem_(run.campaign.problems[index]),
      fewest_(fewest),
      check_(run.session, *run.campaign.operation, problem_, run.campaign.invariant, fewest) {}

ProblemRun InvariantProblem::begin(const char* stage) const {
  run_.progress = {.problem = problem_title(run_.campaign, index_), .stage = stage};
  run_.reporter.progress(run_.progress);
  return {run_, problem_};
}

bool InvariantProblem::knows(const Variant& variant) const {
  return std::ranges::count(entrants_, variant, &Entrant::variant) > 0;
}

InvariantProblem::Entrant InvariantProblem::classify(ProblemRun& problem_run,
                                                     const Screened& screened, bool is_borrowed) {
  const auto known = std::ranges::find(entrants_, screened.variant, &Entrant::variant);
  if (known != entrants_.end()) return *known;
  const Candidate candidate =
      problem_run.receive(problem_run.start_build(screened.variant), db::Stage::search);
  Entrant entrant{screened, std::nullopt, is_borrowed};
  if (candidate.trial.outcome == Outcome::ok && !candidate.atomics) {
    entrant.fingerprint = check_.fingerprint(candidate.runnable, screened.ms);
    run_.session.worker.unload(candidate.runnable);
  }
  return entrants_.emplace_back(entrant);
}

// No other winner may serve the smaller batches, so to decline them is a last resort.
std::optional<std::uint64_t> InvariantProblem::class_of(const Entrant& entrant) const {
  const std::optional<Fingerprint>& fingerprint = entrant.fingerprint;
  if (!fingerprint || (is_served_throughout_ && !fingerprint->takes_fewest)) return std::nullopt;
  return fingerprint->bits;
}

void InvariantProblem::survey() {
  ProblemRun problem_run = begin("searching");
  Budget& budget = problem_run.budget;
  if (budget.time) *budget.time /= 2;
  if (budget.trials) *budget.trials -= *budget.trials / 2;
  const std::vector<Screened> screened = search(problem_run);
  if (screened.empty()) throw JobError(why_nothing_won(problem_run));
  for (const Screened& each : screened) {
    const std::optional<Fingerprint> fingerprint = classify(problem_run, each).fingerprint;
    is_served_throughout_ |= fingerprint && fingerprint->takes_fewest;
  }
}

void InvariantProblem::borrow(const std::vector<Variant>& lent) {
  if (std::ranges::all_of(lent, [&](const Variant& each) { return knows(each); })) return;
  ProblemRun problem_run = begin("cross-timing");
  const Campaign& campaign = run_.campaign;
  SearchSpace space =
      search_space(campaign.families, problem_run.context, campaign.pinned, campaign.measure.seed);
  space.include(lent, problem_run.context, campaign.pinned);
  std::vector<PendingBuild> builds;  // They compile side by side.
  for (const Variant& each : lent) {
    for (const Variant& variant : with_relatives(each, space)) {
      const bool is_new =
          !knows(variant) && std::ranges::count(builds, variant, &PendingBuild::variant) == 0;
      if (is_new && !problem_run.is_refuted(variant))
        builds.push_back(problem_run.start_build(variant));
    }
  }
  for (const PendingBuild& build : builds) {
    if (!problem_run.is_admitted_by(build.plan)) continue;
    Candidate candidate = problem_run.receive(build, db::Stage::cross);
    problem_run.record(candidate, problem_run.try_out(candidate));
    if (candidate.trial.ms) classify(problem_run, {build.variant, *candidate.trial.ms}, true);
  }
}

std::map<std::uint64_t, Screened> InvariantProblem::leaders() const {
  std::map<std::uint64_t, Screened> fastest;
  for (const Entrant& entrant : entrants_) {
    const std::optional<std::uint64_t> bits = class_of(entrant);
    if (!bits) continue;
    Screened& leader = fastest.try_emplace(*bits, entrant).first->second;
    if (entrant.ms < leader.ms) leader = {entrant.variant, entrant.ms};
  }
  return fastest;
}

std::string InvariantProblem::audit(ProblemRun& problem_run, const Runnable& runnable,
                                    std::uint64_t bits, double ms) {
  std::string& shipped = problem_run.evaluator.guarded_plan(runnable);
  Node plan = runtime::read_tree(shipped);
  confine_to_range(plan, problem_run.operation.signature, problem_,
                   {run_.campaign.invariant, fewest_, problem_run.context.target.sm_count, bits});
  shipped = to_notation(plan);
  sweep_ = check_.sweep(runnable, plan, bits, ms);
  return sweep_.objection;
}

bool InvariantProblem::decide(std::uint64_t bits) {
  ProblemRun problem_run = begin("searching a class");
  problem_run.may_enter = [&](const Variant& variant, double ms) {
    return class_of(classify(problem_run, {variant, ms})) == bits;
  };
  problem_run.further_audit = [&](const Runnable& runnable, double ms) {
    return audit(problem_run, runnable, bits, ms);
  };
  std::vector<Screened> screened = search(problem_run);
  for (const Entrant& entrant : entrants_) {
    const bool is_new = std::ranges::count(screened, entrant.variant, &Screened::variant) == 0;
    if (!entrant.is_borrowed || !is_new || class_of(entrant) != bits) continue;
    if (!problem_run.is_refuted(entrant.variant)) screened.push_back({entrant.variant, entrant.ms});
  }
  std::ranges::stable_sort(screened, {}, &Screened::ms);
  run_.progress.stage = "final race";
  sweep_ = {};
  if (const std::optional<db::Trial> winner = run_final(problem_run, screened)) {
    report(problem_run, *winner);
    return true;
  }
  const std::string why = screened.empty() ? "no variant tried has the other problems' bits"
                          : sweep_.objection.empty() ? why_nothing_won(problem_run)
                                                     : sweep_.objection;
  run_.reporter.note(fmt::format("{}: no winner in this class: {}", run_.progress.problem, why));
  return false;
}

void InvariantProblem::report(ProblemRun& problem_run, const db::Trial& won) const {
  const std::string& size = run_.campaign.invariant;
  const Integer most = as_integer(problem_.at(size));
  std::string text = fmt::format(
      "{}: {} after {}: {}\n  The bits are the same at {} of the {} values of {} from {} to {}",
      run_.progress.problem, format_time(*won.ms), run_.progress.tally(), won.variant(),
      sweep_.checked, most - fewest_ + 1, size, fewest_, most);
  if (sweep_.declined > 0) text += fmt::format(". Its guards decline {}", sweep_.declined);
  const Variant winner =
      stored_variant(problem_run.operation, won.source_hash, won.parameters).value();
  const Variant fastest = std::ranges::min(entrants_, {}, &Entrant::ms).variant;
  if (fastest == winner) return run_.reporter.note(text + "\n  It is the fastest variant too");
  try {
    const std::vector<Measurement> both = measure_pair(problem_run, {winner, fastest});
    const double ours = both[0].time().median;
    const double theirs = both[1].time().median;
    text += fmt::format(
        "\n  It takes {:.2f} times as long as the fastest variant ({} against {}): {} {}",
        ours / theirs, format_time(ours), format_time(theirs), fastest.family->name,
        fastest.parameters());
  } catch (const JobError& error) {
    text += fmt::format("\n  The fastest variant could not be timed beside it: {}", error.what());
  }
  run_.reporter.note(text);
}

}  // namespace tilesmith
