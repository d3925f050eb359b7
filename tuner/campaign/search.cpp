#include "tuner/campaign/search.hpp"

#include <algorithm>
#include <deque>

#include "runtime/choice.hpp"
#include "tuner/search/strategy.hpp"

namespace tilesmith {
namespace {

using Clock = std::chrono::steady_clock;

// A search that has found nothing right outlasts its time, up to this many trials.
constexpr std::size_t patience = 16;

class Search {
 public:
  Search(Attempt& attempt, std::optional<Seconds> later_problems)
      : attempt_(attempt),
        campaign_(attempt.run.campaign),
        state_(attempt.run.progress.state),
        later_problems_(later_problems),
        space_(search_space(campaign_.families, attempt.situation, campaign_.pinned)),
        strategy_(make_strategy(campaign_.strategy, space_, {campaign_.measure.seed, hints()})) {
    resume();
  }

  std::vector<Screened> run() && {
    while (within_budget()) {
      order_more();
      if (pending_.empty()) break;
      const auto ready = std::ranges::find_if(
          pending_, [](const auto& entry) { return is_ready(entry.second.compilation); });
      if (ready == pending_.end()) {
        is_ready(pending_.front().second.compilation, Seconds(0.002));
        attempt_.run.laboratory.heartbeat();
        continue;
      }
      try_variant(ready->first, ready->second);
      pending_.erase(ready);
    }
    attempt_.run.laboratory.compilers.cancel_waiting();
    std::ranges::stable_sort(passed_, {}, &Screened::ms);
    return std::move(passed_);
  }

 private:
  Variant variant(std::size_t point) const {
    return {campaign_.families[space_.points[point].family], space_.points[point].choice};
  }

  // Points are listed in order, so a stored variant is found by bisection.
  std::optional<std::size_t> find_point(const db::Trial& trial) const {
    const auto& families = campaign_.families;
    const auto family = std::ranges::find(families, trial.family, &Family::name);
    if (family == families.end()) return std::nullopt;
    const std::optional<Choice> choice = find_choice(**family, trial.parameters);
    if (!choice) return std::nullopt;
    const auto rank = [](const SearchSpace::Point& point) {
      return std::tie(point.family, point.choice);
    };
    const SearchSpace::Point wanted{static_cast<std::size_t>(family - families.begin()), *choice};
    const auto found = std::ranges::lower_bound(space_.points, rank(wanted), {}, rank);
    if (found == space_.points.end() || rank(*found) != rank(wanted)) return std::nullopt;
    return found - space_.points.begin();
  }

  // Any winner will do, even a stale one or another card's: a hint is only a place to start.
  std::vector<std::size_t> hints() const {
    const Signature& signature = *attempt_.situation.signature;
    std::vector<std::pair<double, std::size_t>> found;
    for (const db::Shipped& winner : db::shipped(attempt_.run.database, signature.name)) {
      const std::optional<Scope> problem =
          try_problem_from_key(signature, winner.trial.problem.key);
      const std::optional<std::size_t> point = find_point(winner.trial);
      if (winner.general() || !problem || !point) continue;
      const bool alike = winner.trial.problem.attributes == attempt_.key.attributes;
      found.emplace_back(
          runtime::squared_log_distance(signature, *problem, attempt_.situation.problem) +
              (alike ? 0 : 1),
          *point);
    }
    std::ranges::sort(found);
    std::vector<std::size_t> points;
    for (const auto& entry : found) {
      if (std::ranges::count(points, entry.second) == 0) points.push_back(entry.second);
    }
    return points;
  }

  void resume() {
    std::vector<bool> seen(space_.points.size());
    for (const auto& [conditions, trial] : db::trials(attempt_.run.database, attempt_.key)) {
      if (trial.stage != db::Stage::search || !attempt_.comparable(conditions) ||
          conditions.timing != campaign_.measure.timing()) {
        continue;
      }
      // A variant that was cut short gets another chance under a longer timeout.
      const Seconds allowed = campaign_.measure.timeout.value_or(least_default_timeout);
      if (trial.outcome == Outcome::timeout && allowed.count() > trial.seconds) continue;
      const std::optional<std::size_t> point = find_point(trial);
      if (!point || seen[*point] || variant(*point).family->hash != trial.source_hash) continue;
      seen[*point] = true;
      if (trial.outcome != Outcome::ok) attempt_.failures.push_back(trial);
      count(*point, trial);
    }
  }

  void count(std::size_t point, const db::Trial& trial) {
    const std::string* refutation = attempt_.refutation(trial.source_hash, trial.parameters);
    if (trial.ms && refutation != nullptr) {
      db::Trial& failure = attempt_.failures.emplace_back(trial);
      failure.outcome = Outcome::wrong_result;
      failure.reason = *refutation;
    }
    const bool eligible = trial.ms && refutation == nullptr;
    strategy_->observe(point, eligible ? trial.ms : std::nullopt);
    if (eligible) {
      passed_.push_back({variant(point), *trial.ms});
      attempt_.examiner.note_time(*trial.ms);
    }
    spent_ += Seconds(trial.seconds);
    ++state_.trials;
    state_.failures += trial.outcome == Outcome::ok ? 0 : 1;
    state_.best_ms = attempt_.examiner.best_ms();
  }

  bool within_budget() {
    const Budget& budget = campaign_.budget;
    if (budget.trials && std::cmp_greater_equal(state_.trials, *budget.trials)) return false;
    if (!budget.time) return true;
    const Seconds left = *budget.time - spent_ - (Clock::now() - last_trial_);
    state_.left = std::max(left, Seconds(0)) + later_problems_.value_or(Seconds(0));
    if (left.count() > 0 || (passed_.empty() && state_.trials < patience)) return true;
    // The budget ran out while waiting for the compiler. One more trial takes that time on its
    // account, so that a resumed search does not spend it again.
    return spent_ < *budget.time && !pending_.empty();
  }

  // Keeps every compiler busy, and a few variants ready for the device.
  void order_more() {
    const auto window = static_cast<Integer>(attempt_.run.laboratory.compilers.jobs()) + 4;
    Integer room = window - std::ssize(pending_);
    if (room < 4) return;
    if (const auto& limit = campaign_.budget.trials) {
      room = std::min(room, *limit - static_cast<Integer>(state_.trials) - std::ssize(pending_));
    }
    if (room <= 0) return;
    for (const std::size_t point : strategy_->propose(room)) {
      pending_.emplace_back(point, attempt_.order(variant(point)));
    }
  }

  void try_variant(std::size_t point, const Order& order) {
    Candidate candidate = attempt_.receive(order, db::Stage::search);
    const bool compiled = candidate.trial.outcome == Outcome::ok;
    const Measurement measurement =
        compiled ? attempt_.examiner.screen(candidate.contender) : Measurement{};
    const Clock::time_point now = Clock::now();
    candidate.trial.seconds = Seconds(now - std::exchange(last_trial_, now)).count();
    attempt_.record(candidate, measurement);
    count(point, candidate.trial);
  }

  Attempt& attempt_;
  const Campaign& campaign_;
  Progress::State& state_;
  std::optional<Seconds> later_problems_;
  SearchSpace space_;
  std::unique_ptr<Strategy> strategy_;
  std::deque<std::pair<std::size_t, Order>> pending_;
  std::vector<Screened> passed_;
  Seconds spent_{0};
  Clock::time_point last_trial_ = Clock::now();
};

}  // namespace

std::vector<Screened> search(Attempt& attempt, std::optional<Seconds> later_problems) {
  return Search(attempt, later_problems).run();
}

}  // namespace tilesmith
