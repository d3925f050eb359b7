#include "tuner/campaign/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <future>
#include <set>

#include "tuner/campaign/binaries.hpp"
#include "tuner/campaign/warm_start.hpp"
#include "tuner/search/floor_watch.hpp"

namespace tilesmith {
namespace {

// A search that has found nothing right outlasts its time, up to this many trials.
constexpr std::size_t patience = 16;

// A sampled space grows around this many of the best, after at least this many more trials.
constexpr std::size_t leader_count = 8;
constexpr std::size_t growth_trials = 48;

// A resumed search does not count it. Only an earlier tilesmith has stored such trials.
bool is_postponed(const db::Trial& trial) {
  return trial.outcome == Outcome::compile_error && is_transient_fault(trial.reason);
}

bool is_compiled(const PendingBuild& build) { return is_ready(build.compilation); }

class Search {
 public:
  Search(ProblemRun& problem_run, std::optional<Seconds> later_problems)
      : problem_run_(problem_run),
        campaign_(problem_run.run.campaign),
        session_(problem_run.run.session),
        state_(problem_run.run.progress.state),
        later_problems_(later_problems),
        binaries_(session_.compilers, problem_run.context),
        floor_watch_(problem_run.evaluator.floor_ms()) {
    choosing([&] {
      past_ = load_warm_start(problem_run);
      space_ = search_space(campaign_.families, problem_run.context, campaign_.pinned,
                            campaign_.measure.seed);
      if (space_.is_sampled()) {
        problem_run.run.progress.say(
            fmt::format("{}: too many variants to list, so taking a sample of {}", state_.problem,
                        space_.points.size()));
        space_.include(past_.variants(), problem_run.context, campaign_.pinned);
      }
      resume();
      start_strategy();
    });
    last_trial_ = now();
  }

  std::vector<Screened> run() && {
    const std::size_t resumed = state_.trials;
    retry_postponed();
    while (within_budget() && !at_floor()) {
      if (choosing([&] { return start_more_builds(); })) continue;
      if (pending_.empty()) {
        if (choosing([&] { return grow(); })) continue;
        break;
      }
      const auto ready = std::ranges::find_if(pending_, is_compiled);
      if (ready == pending_.end()) {
        session_.breakdown.charge(Activity::compiling,
                                  [&] { is_ready(pending_.front().compilation, Seconds(0.002)); });
        session_.heartbeat();
        continue;
      }
      try_variant(*ready);
      pending_.erase(ready);
    }
    if (at_floor())
      problem_run_.run.progress.say(state_.problem + ": at the floor, so stopping early");
    if (postponements_ > 0) {
      problem_run_.run.progress.say(
          fmt::format("{}: warning: for want of memory or disk, {} variant(s) did not compile. The "
                      "same command tries them again.",
                      state_.problem, postponements_));
    }
    if (next_batch_.valid()) next_batch_.wait();
    session_.compilers.cancel_waiting();
    std::ranges::stable_sort(passed_, {}, &Screened::ms);
    if (campaign_.budget.time && state_.trials > resumed)
      choosing([&] { compile_ahead(problem_run_, passed_); });
    return std::move(passed_);
  }

 private:
  // This clock stands still while others have the card.
  Seconds now() const { return session_.breakdown.elapsed(); }

  template <class Work>
  std::invoke_result_t<Work> choosing(Work work) {
    return session_.breakdown.charge(Activity::choosing, work);
  }

  // With trials enough for every variant, there is nothing for a model to decide.
  bool is_guided() const {
    const Budget& budget = campaign_.budget;
    const bool covered = !budget.time && budget.trials && !space_.is_sampled() &&
                         *budget.trials >= std::ssize(space_.points);
    return campaign_.strategy == "guided" && !covered;
  }

  void resume() {
    std::vector<bool> seen(space_.points.size());
    std::set<std::size_t> postponed;
    for (const auto& [variant, trial] : past_.own) {
      const std::optional<std::size_t> point = space_.find(variant);
      if (!point || seen[*point]) continue;
      if (is_postponed(trial)) {
        postponed.insert(*point);
        continue;
      }
      seen[*point] = true;
      if (trial.outcome != Outcome::ok) problem_run_.failures.push_back(trial);
      count(variant, trial);
    }
    for (const std::size_t point : postponed) {
      if (!seen[point] && postponed_.size() < patience) postponed_.push_back(space_.variant(point));
    }
    problem_run_.run.progress.refresh();
  }

  // They had their turn within the budget, so a few get it again even if that is spent.
  void retry_postponed() {
    std::vector<PendingBuild> again;
    for (const Variant& each : postponed_) again.push_back(problem_run_.start_build(each));
    for (const PendingBuild& each : again) try_variant(each);
  }

  // A sample has hardly a neighbour of any point, so those of the best are added from time to time.
  // That renumbers the points: nothing may be pending.
  void start_strategy() {
    if (is_guided() && space_.is_sampled()) {
      std::ranges::stable_sort(passed_, {}, &Screened::ms);
      std::vector<Variant> leaders;
      std::for_each_n(passed_.begin(), std::min(passed_.size(), leader_count),
                      [&](const Screened& each) { leaders.push_back(each.variant); });
      space_.include(surroundings(leaders, campaign_.measure.seed + state_.trials),
                     problem_run_.context, campaign_.pinned);
      next_growth_ = state_.trials + std::max(growth_trials, state_.trials / 4);
    }
    SearchPrior prior = prior_from(past_, space_);
    prior.seed = campaign_.measure.seed;
    // Where trials are what is counted, a compiled variant is no cheaper than another.
    if (campaign_.budget.time) {
      prior.is_compiled = [this](std::size_t point) {
        return binaries_.is_compiled(space_.variant(point));
      };
    }
    const bool replaced = campaign_.strategy == "guided" && !is_guided();
    strategy_ = make_strategy(replaced ? "exhaustive" : campaign_.strategy, space_, prior);
    told_ = 0;
    tell_strategy();
  }

  void tell_strategy() {
    for (; told_ < results_.size(); ++told_) {
      const auto& [variant, ms] = results_[told_];
      strategy_->observe(*space_.find(variant), ms);
    }
  }

  // Returns whether a sample that was used up has gained variants.
  bool grow() {
    if (!is_guided() || !space_.is_sampled()) return false;
    const std::size_t before = space_.points.size();
    start_strategy();
    return space_.points.size() > before;
  }

  void count(const Variant& variant, const db::Trial& trial) {
    const std::string* refutation = problem_run_.refutation(trial.source_hash, trial.parameters);
    if (trial.ms && refutation != nullptr) {
      db::Trial& failure = problem_run_.failures.emplace_back(trial);
      failure.outcome = Outcome::wrong_result;
      failure.reason = *refutation;
    }
    const std::optional<double> ms = refutation == nullptr ? trial.ms : std::nullopt;
    results_.emplace_back(variant, ms);
    floor_watch_.note(ms);
    if (ms) {
      passed_.push_back({variant, *ms});
      problem_run_.evaluator.note_time(*ms);
      if (!state_.best_ms || *ms < *state_.best_ms) state_.best_variant = trial.variant();
    }
    spent_ += Seconds(trial.seconds);
    ++state_.trials;
    state_.failures += trial.outcome == Outcome::ok ? 0 : 1;
    state_.best_ms = problem_run_.evaluator.best_ms();
  }

  bool within_budget() {
    const Budget& budget = campaign_.budget;
    if (budget.trials && std::cmp_greater_equal(state_.trials, *budget.trials)) return false;
    if (!budget.time) return true;
    const Seconds left = *budget.time - spent_ - (now() - last_trial_);
    state_.left = std::max(left, Seconds(0)) + later_problems_.value_or(Seconds(0));
    if (left.count() > 0 || (passed_.empty() && state_.trials < patience)) return true;
    // The budget ran out while waiting for the compiler. One more trial takes that time on its
    // account, so that a resumed search does not spend it again.
    return spent_ < *budget.time && !pending_.empty();
  }

  // Whoever asks for a count of trials or for a fixed order gets just that. A warm floor is that
  // of a plain reader of the cache, which says little.
  bool at_floor() const {
    return is_guided() && !campaign_.budget.trials && campaign_.measure.cold &&
           floor_watch_.settled();
  }

  // Keeps the compilers and the device busy, yet proposes as late as that allows, since every
  // result makes for better proposals. Returns whether it started any.
  bool start_more_builds() {
    const Integer ready = std::ranges::count_if(pending_, is_compiled);
    if (next_batch_.valid()) {
      const bool is_chosen = next_batch_.wait_for(Seconds(0)) == std::future_status::ready;
      return (is_chosen || ready == 0) && enqueue(next_batch_.get());
    }
    tell_strategy();
    if (state_.trials >= next_growth_) {
      if (!pending_.empty()) return false;
      start_strategy();
    }
    const Integer jobs = session_.compilers.jobs();
    const auto trials = static_cast<Integer>(state_.trials);
    Integer batch = trials < 16 ? 4 : 8;
    if (const auto& limit = campaign_.budget.trials) {
      // However many compilers there are, most of the trials must be chosen with results in hand.
      const Integer most_pending = is_guided() ? std::max<Integer>(8, *limit / 8) : *limit;
      batch = std::min(batch, std::min(*limit - trials, most_pending) - std::ssize(pending_));
    }
    if (batch <= 0) return false;
    // Many variants may share a binary, so a full pool can take far more of them than it has jobs.
    const Integer window = !is_guided() ? 32 * jobs : campaign_.budget.time ? 2 * jobs : jobs;
    const bool compilers_free = session_.compilers.load().backlog <= jobs;
    const bool running_low = ready <= std::min(trials / 2, jobs);
    std::vector<std::size_t> points;
    if (compilers_free && running_low && std::ssize(pending_) <= window) {
      if (is_guided() && ready > 0) {
        next_batch_ = std::async(std::launch::async,
                                 [this, batch] { return start_builds(strategy_->propose(batch)); });
        return false;
      }
      points = strategy_->propose(batch);
    }
    if (points.empty() && ready == 0 && std::exchange(may_have_spares_, false)) {
      points = strategy_->propose_compiled(batch);
    }
    // Left with nothing, the search would take the space for used up.
    if (points.empty() && pending_.empty()) points = strategy_->propose(batch);
    return enqueue(start_builds(points));
  }

  std::vector<PendingBuild> start_builds(const std::vector<std::size_t>& points) const {
    std::vector<PendingBuild> batch;
    for (const std::size_t point : points)
      batch.push_back(problem_run_.start_build(space_.variant(point)));
    return batch;
  }

  bool enqueue(std::vector<PendingBuild> batch) {
    std::ranges::move(batch, std::back_inserter(pending_));
    return !batch.empty();
  }

  void try_variant(const PendingBuild& next) {
    Candidate candidate = problem_run_.receive(next, db::Stage::search);
    // A compiler that hangs costs a trial, and not the budget.
    const int stalled = session_.compilers.load().stalled;
    if (std::exchange(stalled_, stalled) != stalled) last_trial_ = now();
    const bool can_run = candidate.trial.outcome == Outcome::ok;
    const Measurement measurement =
        can_run ? problem_run_.evaluator.try_out(candidate.runnable) : Measurement{};
    const Seconds tried = now();
    candidate.trial.seconds = (tried - std::exchange(last_trial_, tried)).count();
    problem_run_.record(candidate, measurement);
    // Nor does a database that is locked.
    if (now() - tried > Seconds(1)) last_trial_ = now();
    postponements_ += is_postponed(candidate.trial) ? 1 : 0;
    count(next.variant, candidate.trial);
    problem_run_.run.progress.refresh();
    may_have_spares_ = true;
  }

  ProblemRun& problem_run_;
  const Campaign& campaign_;
  DeviceSession& session_;
  Progress::State& state_;
  std::optional<Seconds> later_problems_;
  Binaries binaries_;
  FloorWatch floor_watch_;
  WarmStart past_;
  SearchSpace space_;
  std::unique_ptr<Strategy> strategy_;
  std::deque<PendingBuild> pending_;
  std::vector<std::pair<Variant, std::optional<double>>> results_;
  std::size_t told_ = 0;  // How many of those the strategy knows.
  std::vector<Screened> passed_;
  std::vector<Variant> postponed_;  // By earlier runs.
  std::size_t postponements_ = 0;   // By this one.
  int stalled_ = session_.compilers.load().stalled;
  bool may_have_spares_ = true;  // Compiled variants that could fill a wait for the compilers.
  std::size_t next_growth_ = SIZE_MAX;
  Seconds spent_{0};
  Seconds last_trial_{0};

  // The model thinks on another core while the device works through what is ready. Until then that
  // thread has the strategy to itself, and results wait. Last, so that it ends first.
  std::future<std::vector<PendingBuild>> next_batch_;
};

}  // namespace

std::vector<Screened> search(ProblemRun& problem_run, std::optional<Seconds> later_problems) {
  return Search(problem_run, later_problems).run();
}

}  // namespace tilesmith
