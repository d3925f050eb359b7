#include "tuner/bench/comparison.hpp"

#include <fmt/format.h>

#include "tuner/baselines/baselines.hpp"
#include "tuner/measure/race.hpp"
#include "tuner/measure/statistics.hpp"

namespace tilesmith {
namespace {

double require(const Verdict& verdict, const std::string& who) {
  if (verdict.ok()) return verdict.ms;
  throw JobError(fmt::format("{}: {}: {}", who, db::name(verdict.outcome), verdict.reason));
}

std::vector<double> times_in_turns(Examiner& examiner, const Named<Contender>& field,
                                   Integer calls) {
  const Sampler sample = [&](std::size_t lane) {
    return require(examiner.sample_to_report(field[lane].second, calls), field[lane].first);
  };
  std::vector<double> times;
  // Many rounds even out a drift between lanes, which one lane cannot have.
  for (const Lane& lane : take_turns(field.size(), sample, {field.size() > 1 ? 12 : 3, 40, 600})) {
    times.push_back(estimate(lane.samples).median);
  }
  return times;
}

// It is chosen on one set of samples, and reported from another.
std::size_t fastest(Examiner& examiner, const Named<Contender>& algorithms, Integer calls) {
  const Sampler sample = [&](std::size_t lane) {
    const Verdict verdict = examiner.sample(algorithms[lane].second, calls);
    return verdict.ok() ? std::optional(verdict.ms) : std::nullopt;
  };
  const Standings standings = race(algorithms.size(), sample, {4, 20, 400});
  if (standings.order.empty()) throw JobError("the vendor library cannot run this problem");
  return standings.order[0];
}

}  // namespace

Comparison compare_with_vendor(Examiner& examiner, const Contender& ours) {
  const Turn turn = examiner.take_turn();
  const Measurement first = examiner.screen(ours);
  const Integer calls = calls_per_sample(require(first.verdict, "the winner"));

  // The field is ours, then any copy, then the library's default, and last its best.
  Named<Contender> field{{"the winner", ours}};
  Named<Contender> algorithms = examiner.baselines();
  const bool has_copy = !algorithms.empty() && algorithms.back().first == copy_baseline;
  if (has_copy) {
    field.push_back(algorithms.back());
    algorithms.pop_back();
  }
  const std::size_t default_lane = field.size();
  const bool has_choice = algorithms.size() > 1;
  if (!algorithms.empty()) field.push_back(algorithms[0]);
  if (has_choice) field.push_back(algorithms[fastest(examiner, algorithms, calls)]);

  const std::vector<double> times = times_in_turns(examiner, field, calls);
  Comparison result{.ms = times[0], .has_choice = has_choice};
  if (has_copy) result.copy_ms = times[1];
  if (algorithms.empty()) return result;
  result.default_ms = times[default_lane];
  result.best_ms = times.back();
  result.best_name = field.back().first;
  result.remark = examiner.check(field.back().second).reason;
  return result;
}

std::vector<double> compare_winners(Examiner& examiner, const Named<Contender>& field) {
  const Turn turn = examiner.take_turn();
  double slower_ms = 0;
  for (const auto& [name, contender] : field) {
    slower_ms = std::max(slower_ms, require(examiner.screen(contender).verdict, name));
  }
  return times_in_turns(examiner, field, calls_per_sample(slower_ms));
}

}  // namespace tilesmith
