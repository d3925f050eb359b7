// What a search tries next: a problem's space, and a strategy that knows the results so far.
#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "support/lists.hpp"
#include "tuner/campaign/binaries.hpp"
#include "tuner/campaign/estimates.hpp"
#include "tuner/campaign/warm_start.hpp"
#include "tuner/search/replay.hpp"

namespace tilesmith {

// One other thread may be in propose() while this one adds results.
class Proposer {
 public:
  // Throws JobError if no family has a variant for the problem.
  explicit Proposer(const ProblemRun& problem_run)
      : problem_run_(problem_run),
        campaign_(problem_run.run.campaign),
        binaries_(problem_run.run.session.compilers, problem_run.context),
        past_(load_warm_start(problem_run)),
        space_(search_space(campaign_.families, problem_run.context, campaign_.pinned,
                            campaign_.measure.seed)) {
    check_cost_terms();
    learn_from_related();
    if (!space_.is_sampled()) return;
    const Run& run = problem_run.run;
    run.reporter.note(fmt::format("{}: too many variants to list, so taking a sample of {}",
                                  run.progress.problem, space_.points.size()));
    space_.include(past_.variants(), problem_run.context, campaign_.pinned);
  }

  // What earlier runs of this search found: one trial for each variant.
  std::vector<PastTrial> resumed_trials() const {
    std::vector<bool> seen(space_.points.size());
    std::vector<PastTrial> trials;
    for (const PastTrial& each : past_.own) {
      const std::optional<std::size_t> point = space_.find(each.variant);
      if (!point || seen[*point] || is_postponed(each.trial)) continue;
      seen[*point] = true;
      trials.push_back(each);
    }
    return trials;
  }

  // Nothing for a variant that failed. The strategy learns of it in the next update().
  void add_result(const Variant& variant, std::optional<double> ms) {
    results_.emplace_back(variant, ms);
  }

  void update() {
    for (; told_ < results_.size(); ++told_) {
      const auto& [variant, ms] = results_[told_];
      strategy_->observe(*space_.find(variant), ms);
    }
  }

  // Must come before the first proposal. It renumbers the points, so nothing may be pending.
  void restart() {
    // A sample has hardly a neighbour of any point, so those of the best are added.
    if (is_guided() && space_.is_sampled()) {
      std::vector<Variant> leaders = transformed(fastest_first(), &Screened::variant);
      leaders.resize(std::min(leaders.size(), leader_count));
      const std::size_t trials = results_.size();
      space_.include(surroundings(leaders, campaign_.measure.seed + trials), problem_run_.context,
                     campaign_.pinned);
      next_growth_ = trials + std::max(growth_trials, trials / 4);
    }
    SearchPrior prior = prior_from(past_, space_);
    if (!campaign_.history.empty()) prior.history = recorded_history();
    prior.seed = campaign_.measure.seed;
    // Where trials are what is counted, a compiled variant is no cheaper than another.
    if (campaign_.budget.time) {
      prior.is_compiled = [this](std::size_t point) {
        return binaries_.is_compiled(space_.variant(point));
      };
    }
    prior.terms_of = [this](std::size_t point) {
      return estimates_.terms(space_.variant(point), call_);
    };
    for (const Family* family : space_.origins)
      prior.weights.push_back(estimates_.weights(*family));
    const bool replaced = campaign_.strategy == "guided" && !is_guided();
    strategy_ = make_strategy(replaced ? "exhaustive" : campaign_.strategy, space_, prior);
    told_ = 0;
    update();
  }

  bool is_restart_due() const { return results_.size() >= next_growth_; }

  // Returns whether a sample that was used up has gained variants.
  bool grow() {
    if (!is_guided() || !space_.is_sampled()) return false;
    const std::size_t before = space_.points.size();
    restart();
    return space_.points.size() > before;
  }

  // Starts the builds.
  std::vector<PendingBuild> propose(std::size_t count, bool only_compiled = false) {
    return transformed(
        only_compiled ? strategy_->propose_compiled(count) : strategy_->propose(count),
        [&](std::size_t point) { return problem_run_.start_build(space_.variant(point)); });
  }

  // With trials enough for every variant, there is nothing for a model to decide.
  bool is_guided() const {
    const Budget& budget = campaign_.budget;
    const bool covered = !budget.time && budget.trials && !space_.is_sampled() &&
                         *budget.trials >= std::ssize(space_.points);
    return campaign_.strategy == "guided" && !covered;
  }

  std::vector<Screened> fastest_first() const {
    std::vector<Screened> passed;
    for (const auto& [variant, ms] : results_) {
      if (ms) passed.push_back({variant, *ms});
    }
    std::ranges::stable_sort(passed, {}, &Screened::ms);
    return passed;
  }

 private:
  // On each family's first variant. Without terms a search goes on, only less well.
  void check_cost_terms() const try {
    for (std::size_t point = 0; point < space_.points.size(); ++point) {
      if (point > 0 && space_.points[point].family == space_.points[point - 1].family) continue;
      const Variant variant = space_.variant(point);
      const Scope call = merged(variant.values(), call_);
      for (const Expression& term : variant.family->cost_terms) term.real(call);
    }
  } catch (const InputError& error) {
    problem_run_.run.reporter.warn(
        fmt::format("a cost term has no value, so it predicts no times: {}", error.what()));
  }

  void learn_from_related() {
    for (const std::vector<PastTrial>& search : past_.related) {
      if (!search[0].is_timed_alike) continue;
      BuildContext context = problem_run_.context;
      context.problem =
          try_problem_from_key(*context.signature, search[0].trial.problem.key).value();
      std::vector<Screened> times;
      for (const PastTrial& each : search) {
        if (each.trial.ms) times.push_back({each.variant, *each.trial.ms});
      }
      estimates_.learn(context, times);
    }
  }

  std::vector<Observation> recorded_history() const {
    std::vector<Observation> history =
        history_of(campaign_.history, space_, transformed(space_.origins, &Family::name));
    if (history.empty() && !strategy_) {
      const Run& run = problem_run_.run;
      run.reporter.warn(
          fmt::format("{}: no trial of the history is one of its variants", run.progress.problem));
    }
    return history;
  }

  // A sampled space grows around this many of the best, after at least this many more trials.
  static constexpr std::size_t leader_count = 8;
  static constexpr std::size_t growth_trials = 48;

  const ProblemRun& problem_run_;
  const Campaign& campaign_;
  Binaries binaries_;
  WarmStart past_;
  SearchSpace space_;
  Estimates estimates_{problem_run_.operation};
  Scope call_ = problem_run_.context.known();
  std::unique_ptr<Strategy> strategy_;
  std::vector<std::pair<Variant, std::optional<double>>> results_;
  std::size_t told_ = 0;  // How many of those the strategy knows.
  std::size_t next_growth_ = SIZE_MAX;
};

}  // namespace tilesmith
