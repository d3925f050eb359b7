// Comparisons in alternating turns. A card's speed drifts by more than good variants differ, so
// timing one after the other would rank them by when they ran.
#pragma once

#include <functional>
#include <optional>
#include <vector>

namespace tilesmith {

// One more sample of a lane, in milliseconds, or nothing if the lane has failed.
using Sampler = std::function<std::optional<double>(std::size_t lane)>;

struct Lane {
  std::vector<double> samples;
  bool failed = false;
};

struct Rounds {
  int least = 0;
  int most = 0;
  double enough_ms = 0;  // Past `least`, stop once the samples add up to this.
};

// Every lane in every round. The order reverses from one round to the next.
std::vector<Lane> take_turns(std::size_t lanes, const Sampler& sample, const Rounds& rounds);

struct Standings {
  std::vector<Lane> lanes;
  std::vector<std::size_t> order;  // The lanes that did not fail, the best first.
};

// As take_turns, but a lane leaves once it is clearly slower than the leader.
Standings race(std::size_t lanes, const Sampler& sample, const Rounds& rounds);

}  // namespace tilesmith
