#include "tuner/measure/race.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tilesmith {
namespace {

class RoundRobin {
 public:
  RoundRobin(std::size_t count, const Sampler& sample)
      : measurements(count), running(count), sample_(sample) {
    std::iota(running.begin(), running.end(), 0);
  }

  bool wants_round(const Rounds& rounds) const {
    return done < rounds.least || (done < rounds.most && spent_ms_ < rounds.enough_ms);
  }

  void run_round() {
    for (const std::size_t index : running) {
      if (take_sample(index) && done == 1) retake_slow_start(index);
    }
    std::erase_if(running, [&](std::size_t index) { return !measurements[index].ok(); });
    std::ranges::reverse(running);
    ++done;
  }

  std::vector<Measurement> measurements;
  std::vector<std::size_t> running;
  int done = 0;

 private:
  bool take_sample(std::size_t index) {
    measurements[index].add(sample_(index));
    spent_ms_ += measurements[index].verdict.sample.ms;
    return measurements[index].ok();
  }

  // It would weigh much in a race of few rounds.
  void retake_slow_start(std::size_t index) {
    std::vector<Sample>& samples = measurements[index].samples;
    if (samples[0].ms <= slow_start * samples[1].ms) return;
    spent_ms_ -= samples[0].ms;
    samples.erase(samples.begin());
    take_sample(index);
  }

  const Sampler& sample_;
  double spent_ms_ = 0;
};

}  // namespace

std::vector<Measurement> take_turns(std::size_t count, const Sampler& sample,
                                    const Rounds& rounds) {
  RoundRobin turns(count, sample);
  while (turns.wants_round(rounds)) turns.run_round();
  return turns.measurements;
}

RaceResult race(std::size_t count, const Sampler& sample, const Rounds& rounds) {
  RoundRobin turns(count, sample);
  const auto of = [&](std::size_t index) { return turns.measurements[index].time(); };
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
    if (turns.measurements[index].ok()) order.push_back(index);
  }
  std::ranges::stable_sort(order, {}, [&](std::size_t index) {
    return std::pair(-std::ssize(turns.measurements[index].samples), median(index));
  });
  return {turns.measurements, order};
}

}  // namespace tilesmith
