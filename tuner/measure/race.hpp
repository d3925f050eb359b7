// Comparisons in alternating turns. A card's speed drifts by more than good variants differ, so
// timing one after the other would rank them by when they ran.
#pragma once

#include <functional>
#include <vector>

#include "tuner/measure/policy.hpp"

namespace tilesmith {

// Takes one more sample of a kernel.
using Sampler = std::function<Verdict(std::size_t index)>;

// Every kernel in every round, until it fails. The order reverses from one round to the next.
// With `drop_losers`, a kernel also leaves once its interval lies wholly above the leader's.
std::vector<Measurement> take_turns(std::size_t count, const Sampler& sample, const Rounds& rounds,
                                    bool drop_losers = false);

struct RaceResult {
  std::vector<Measurement> measurements;
  std::vector<std::size_t> order;  // The kernels that did not fail, the best first.
};

// Takes turns, dropping the losers.
RaceResult race(std::size_t count, const Sampler& sample, const Rounds& rounds);

}  // namespace tilesmith
