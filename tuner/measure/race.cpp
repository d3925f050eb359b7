#include "tuner/measure/race.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "tuner/measure/statistics.hpp"

namespace tilesmith {
namespace {

class Track {
 public:
  Track(std::size_t count, const Sampler& sample) : lanes(count), running(count), sample_(sample) {
    std::iota(running.begin(), running.end(), 0);
  }

  bool wants_round(const Rounds& rounds) const {
    return done < rounds.least || (done < rounds.most && spent_ms_ < rounds.enough_ms);
  }

  void run_round() {
    for (const std::size_t lane : running) {
      const std::optional<double> ms = sample_(lane);
      lanes[lane].failed = !ms;
      if (ms) lanes[lane].samples.push_back(*ms);
      spent_ms_ += ms.value_or(0);
      if (ms && done == 1) retake_slow_start(lane);
    }
    std::erase_if(running, [&](std::size_t lane) { return lanes[lane].failed; });
    std::ranges::reverse(running);
    ++done;
  }

  std::vector<Lane> lanes;
  std::vector<std::size_t> running;
  int done = 0;

 private:
  // A first call may be slow for reasons of its own, and would weigh much in a race of few rounds.
  void retake_slow_start(std::size_t lane) {
    std::vector<double>& samples = lanes[lane].samples;
    if (samples[0] <= 2 * samples[1]) return;
    const std::optional<double> ms = sample_(lane);
    lanes[lane].failed = !ms;
    if (ms) spent_ms_ += *ms - std::exchange(samples[0], *ms);
  }

  const Sampler& sample_;
  double spent_ms_ = 0;
};

}  // namespace

std::vector<Lane> take_turns(std::size_t lanes, const Sampler& sample, const Rounds& rounds) {
  Track track(lanes, sample);
  while (track.wants_round(rounds)) track.run_round();
  return track.lanes;
}

Standings race(std::size_t lanes, const Sampler& sample, const Rounds& rounds) {
  Track track(lanes, sample);
  const auto of = [&](std::size_t lane) { return estimate(track.lanes[lane].samples); };
  const auto median = [&](std::size_t lane) { return of(lane).median; };
  do {
    track.run_round();
    if (track.done < rounds.least || track.running.empty()) continue;
    const double bar = of(std::ranges::min(track.running, {}, median)).high;
    std::erase_if(track.running, [&](std::size_t lane) { return of(lane).low > bar; });
  } while (track.wants_round(rounds) && track.running.size() > 1);

  // A lane that left early has its median from other rounds than the rest, so lasting counts first.
  std::vector<std::size_t> order;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    if (!track.lanes[lane].failed) order.push_back(lane);
  }
  std::ranges::stable_sort(order, {}, [&](std::size_t lane) {
    return std::pair(-std::ssize(track.lanes[lane].samples), median(lane));
  });
  return {track.lanes, order};
}

}  // namespace tilesmith
