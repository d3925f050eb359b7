#include "tuner/search/replay.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace tilesmith {

ReplayResult replay(const RecordedSpace& recorded, const ReplaySettings& settings,
                    const SearchPrior& prior) {
  using Clock = std::chrono::steady_clock;
  constexpr std::size_t batch_size = 8;
  std::mt19937_64 random(~prior.seed);  // Not the stream that the strategy draws from.
  std::normal_distribution<double> normal;
  double fastest_seen = HUGE_VAL;
  ReplayResult result{.optimum_ms = HUGE_VAL};
  for (const auto& ms : recorded.ms)
    result.optimum_ms = std::min(result.optimum_ms, ms.value_or(HUGE_VAL));

  const Clock::time_point start = Clock::now();
  const auto strategy = make_strategy(settings.strategy, recorded.space, prior);
  result.set_up = Clock::now() - start;
  while (result.trials.size() < settings.trials) {
    const std::vector<std::size_t> batch =
        strategy->propose(std::min(batch_size, settings.trials - result.trials.size()));
    if (batch.empty()) break;
    for (const std::size_t point : batch) {
      std::optional<double> ms = recorded.ms[point];
      if (ms) *ms *= std::exp(settings.noise * normal(random));
      strategy->observe(point, ms);
      result.trials.push_back({point, ms});
      if (ms && *ms < fastest_seen) {
        fastest_seen = *ms;
        result.best_ms = recorded.ms[point];
      }
    }
  }
  result.searching = Clock::now() - start - result.set_up;
  return result;
}

}  // namespace tilesmith
