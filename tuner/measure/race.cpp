#include "tuner/measure/race.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "tuner/measure/statistics.hpp"

namespace tilesmith {
namespace {

class RoundRobin {
 public:
  RoundRobin(std::size_t count, const Sampler& sample)
      : series(count), running(count), sample_(sample) {
    std::iota(running.begin(), running.end(), 0);
  }

  bool wants_round(const Rounds& rounds) const {
    return done < rounds.least || (done < rounds.most && spent_ms_ < rounds.enough_ms);
  }

  void run_round() {
    for (const std::size_t index : running) {
      const std::optional<double> ms = sample_(index);
      series[index].failed = !ms;
      if (ms) series[index].samples.push_back(*ms);
      spent_ms_ += ms.value_or(0);
      if (ms && done == 1) retake_slow_start(index);
    }
    std::erase_if(running, [&](std::size_t index) { return series[index].failed; });
    std::ranges::reverse(running);
    ++done;
  }

  std::vector<SampleSeries> series;
  std::vector<std::size_t> running;
  int done = 0;

 private:
  // A first call may be slow for reasons of its own, and would weigh much in a race of few rounds.
  void retake_slow_start(std::size_t index) {
    std::vector<double>& samples = series[index].samples;
    if (samples[0] <= 2 * samples[1]) return;
    const std::optional<double> ms = sample_(index);
    series[index].failed = !ms;
    if (ms) spent_ms_ += *ms - std::exchange(samples[0], *ms);
  }

  const Sampler& sample_;
  double spent_ms_ = 0;
};

}  // namespace

std::vector<SampleSeries> take_turns(std::size_t count, const Sampler& sample,
                                     const Rounds& rounds) {
  RoundRobin turns(count, sample);
  while (turns.wants_round(rounds)) turns.run_round();
  return turns.series;
}

RaceResult race(std::size_t count, const Sampler& sample, const Rounds& rounds) {
  RoundRobin turns(count, sample);
  const auto of = [&](std::size_t index) { return estimate(turns.series[index].samples); };
  const auto median = [&](std::size_t index) { return of(index).median; };
  do {
    turns.run_round();
    if (turns.done < rounds.least || turns.running.empty()) continue;
    const double bar = of(std::ranges::min(turns.running, {}, median)).high;
    std::erase_if(turns.running, [&](std::size_t index) { return of(index).low > bar; });
  } while (turns.wants_round(rounds) && turns.running.size() > 1);

  // A kernel that left early has its median from other rounds than the rest, so lasting counts
  // first.
  std::vector<std::size_t> order;
  for (std::size_t index = 0; index < count; ++index) {
    if (!turns.series[index].failed) order.push_back(index);
  }
  std::ranges::stable_sort(order, {}, [&](std::size_t index) {
    return std::pair(-std::ssize(turns.series[index].samples), median(index));
  });
  return {turns.series, order};
}

}  // namespace tilesmith
