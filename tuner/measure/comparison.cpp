#include "tuner/measure/comparison.hpp"

#include <fmt/format.h>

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
    return require(examiner.sample(field[lane].second, calls), field[lane].first);
  };
  std::vector<double> times;
  for (const Lane& lane : take_turns(field.size(), sample, {12, 40, 600})) {
    times.push_back(estimate(lane.samples).median);
  }
  return times;
}

}  // namespace

Comparison compare_with_vendor(Examiner& examiner, const Contender& ours) {
  const Measurement first = examiner.screen(ours);
  const Integer calls = calls_per_sample(require(first.verdict, "the winner"));
  Named<Contender> field{{"the winner", ours}};

  // The best algorithm is chosen on one set of samples and reported from another.
  const Named<Contender> baselines = examiner.baselines();
  if (!baselines.empty()) {
    const Sampler sample = [&](std::size_t lane) {
      const Verdict verdict = examiner.sample(baselines[lane].second, calls);
      return verdict.ok() ? std::optional(verdict.ms) : std::nullopt;
    };
    const Standings standings = race(baselines.size(), sample, {4, 20, 400});
    if (standings.order.empty()) throw JobError("the vendor library cannot run this problem");
    field.push_back(baselines[0]);
    field.push_back(baselines[standings.order[0]]);
  }

  const std::vector<double> times = times_in_turns(examiner, field, calls);
  Comparison result{times[0]};
  if (baselines.empty()) return result;
  result.default_ms = times[1];
  result.best_ms = times[2];
  result.best_name = field[2].first;
  result.remark = examiner.check(field[2].second).reason;
  return result;
}

std::pair<double, double> compare_winners(Examiner& examiner, const Contender& ours,
                                          const Contender& other) {
  const Named<Contender> field{{"the winner", ours}, {"the other winner", other}};
  double slower_ms = 0;
  for (const auto& [name, contender] : field) {
    slower_ms = std::max(slower_ms, require(examiner.screen(contender).verdict, name));
  }
  const std::vector<double> times = times_in_turns(examiner, field, calls_per_sample(slower_ms));
  return {times[0], times[1]};
}

}  // namespace tilesmith
