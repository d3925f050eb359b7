#include "tuner/bench/comparison.hpp"

#include <fmt/format.h>

#include "tuner/baselines/baselines.hpp"
#include "tuner/measure/race.hpp"

namespace tilesmith {
namespace {

Verdict require(Verdict verdict, const std::string& who) {
  if (verdict.ok()) return verdict;
  throw JobError(fmt::format("{}: {}: {}", who, db::name(verdict.outcome), verdict.reason));
}

double screened_ms(Evaluator& evaluator, const Runnable& runnable, const std::string& who) {
  const Measurement screened = evaluator.screen(runnable);
  require(screened.verdict, who);
  return screened.time().median;
}

std::vector<double> medians(const std::vector<Measurement>& all) {
  std::vector<double> times;
  for (const Measurement& each : all) times.push_back(each.time().median);
  return times;
}

std::vector<double> times_in_turns(Evaluator& evaluator, const Named<Runnable>& runnables,
                                   Integer calls) {
  const Sampler sample = [&](std::size_t index) {
    return require(evaluator.sample_to_report(runnables[index].second, calls),
                   runnables[index].first);
  };
  // Many rounds even out a drift between kernels, which one kernel cannot have.
  return medians(take_turns(runnables.size(), sample, {runnables.size() > 1 ? 12 : 3, 40, 600}));
}

// It is chosen on one set of samples, and reported from another.
std::size_t fastest(Evaluator& evaluator, const Named<Runnable>& algorithms, Integer calls) {
  const Sampler sample = [&](std::size_t index) {
    return evaluator.sample(algorithms[index].second, calls);
  };
  const RaceResult raced = race(algorithms.size(), sample, {4, 20, 400});
  if (raced.order.empty()) throw JobError("the vendor library cannot run this problem");
  return raced.order[0];
}

}  // namespace

VendorComparison compare_with_vendor(Evaluator& evaluator, const Runnable& ours) {
  const Turn turn = evaluator.take_turn();
  const Integer calls = calls_per_sample(screened_ms(evaluator, ours, "the winner"));

  // Ours comes first, then any copy, then the library's default, and last its best.
  Named<Runnable> runnables{{"the winner", ours}};
  Named<Runnable> algorithms = evaluator.baselines();
  const bool has_copy = !algorithms.empty() && algorithms.back().first == copy_baseline;
  if (has_copy) {
    runnables.push_back(algorithms.back());
    algorithms.pop_back();
  }
  const std::size_t default_index = runnables.size();
  const bool has_choice = algorithms.size() > 1;
  if (!algorithms.empty()) runnables.push_back(algorithms[0]);
  if (has_choice) runnables.push_back(algorithms[fastest(evaluator, algorithms, calls)]);

  const std::vector<double> times = times_in_turns(evaluator, runnables, calls);
  VendorComparison result{.ms = times[0], .has_choice = has_choice};
  if (has_copy) result.copy_ms = times[1];
  if (algorithms.empty()) return result;
  result.default_ms = times[default_index];
  result.best_ms = times.back();
  result.best_name = runnables.back().first;
  result.remark = evaluator.check(runnables.back().second).reason;
  return result;
}

std::vector<double> compare_winners(Evaluator& evaluator, const Named<Runnable>& runnables) {
  const Turn turn = evaluator.take_turn();
  double slower_ms = 0;
  for (const auto& [name, runnable] : runnables) {
    slower_ms = std::max(slower_ms, screened_ms(evaluator, runnable, name));
  }
  return times_in_turns(evaluator, runnables, calls_per_sample(slower_ms));
}

std::vector<double> time_case(DeviceSession& session, const Operation& operation,
                              const TestCase& test, const Executable& ours, bool with_vendor,
                              int runs) {
  Worker& worker = session.worker;
  const Seconds limit = session.settings.timeout.value_or(Seconds(600));
  const Scenario scenario = session.scenario(operation, test);
  std::vector<Runnable> runnables{{.executable = ours}};
  if (with_vendor) {
    runnables.push_back(
        {Runnable::Kind::baseline, {}, operation.name(), 0, session.settings.max_workspace});
  }
  require(worker.check(runnables[0], scenario, {}, limit), "the winner");
  SampleOptions options{.timing = session.settings.timing};
  const auto sample = [&](std::size_t index) {
    return require(worker.sample(runnables[index], scenario, options, limit),
                   index == 0 ? "the winner" : "the vendor library");
  };
  options.calls = calls_per_sample(sample(0).sample.ms);
  return medians(take_turns(runnables.size(), sample, {runs, runs}));
}

}  // namespace tilesmith
