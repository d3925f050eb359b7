#include "tuner/measure/race.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tilesmith {
namespace {

// Takes one more sample, and returns by how much the samples' sum has grown.
double add_sample(Measurement& measurement, const Sampler& sample, std::size_t index) {
  measurement.add(sample(index));
  double ms = measurement.verdict.sample.ms;
  // A slow start would weigh much in a race of few rounds, so it is taken again.
  std::vector<Sample>& samples = measurement.samples;
  if (measurement.ok() && samples.size() == 2 && samples[0].ms > slow_start * samples[1].ms) {
    ms -= samples[0].ms;
    samples.erase(samples.begin());
    measurement.add(sample(index));
    ms += measurement.verdict.sample.ms;
  }
  return ms;
}

}  // namespace

std::vector<Measurement> take_turns(std::size_t count, const Sampler& sample, const Rounds& rounds,
                                    bool drop_losers) {
  std::vector<Measurement> measurements(count);
  std::vector<std::size_t> running(count);
  std::iota(running.begin(), running.end(), 0);
  const auto time = [&](std::size_t index) { return measurements[index].time(); };
  const auto median = [&](std::size_t index) { return time(index).median; };
  double spent_ms = 0;
  for (int done = 0; done < rounds.least || (done < rounds.most && spent_ms < rounds.enough_ms);
       ++done) {
    for (const std::size_t index : running)
      spent_ms += add_sample(measurements[index], sample, index);
    std::erase_if(running, [&](std::size_t index) { return !measurements[index].ok(); });
    std::ranges::reverse(running);
    if (drop_losers && done + 1 >= rounds.least && !running.empty()) {
      const double bar = time(std::ranges::min(running, {}, median)).high;
      std::erase_if(running, [&](std::size_t index) { return time(index).low > bar; });
    }
    if (drop_losers && running.size() <= 1) break;
  }
  return measurements;
}

RaceResult race(std::size_t count, const Sampler& sample, const Rounds& rounds) {
  const std::vector<Measurement> measurements = take_turns(count, sample, rounds, true);
  // A kernel that left early has its median from other rounds than the rest, so lasting counts
  // first.
  std::vector<std::size_t> order;
  for (std::size_t index = 0; index < count; ++index) {
    if (measurements[index].ok()) order.push_back(index);
  }
  std::ranges::stable_sort(order, {}, [&](std::size_t index) {
    return std::pair(-std::ssize(measurements[index].samples), measurements[index].time().median);
  });
  return {measurements, order};
}

}  // namespace tilesmith
