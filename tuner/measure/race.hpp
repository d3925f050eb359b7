// Comparisons in alternating turns. A card's speed drifts by more than good variants differ, so
// timing one after the other would rank them by when they ran.
#pragma once

#include <functional>
#include <optional>
#include <vector>

namespace tilesmith {

// One more sample of a kernel, in milliseconds, or nothing if the kernel has failed.
using Sampler = std::function<std::optional<double>(std::size_t index)>;

struct SampleSeries {
  std::vector<double> samples;
  bool failed = false;
};

struct Rounds {
  int least = 0;
  int most = 0;
  double enough_ms = 0;  // Past `least`, stop once the samples add up to this.
};

// Every kernel in every round. The order reverses from one round to the next.
std::vector<SampleSeries> take_turns(std::size_t count, const Sampler& sample,
                                     const Rounds& rounds);

struct RaceResult {
  std::vector<SampleSeries> series;
  std::vector<std::size_t> order;  // The kernels that did not fail, the best first.
};

// As take_turns, but a kernel leaves once it is clearly slower than the leader.
RaceResult race(std::size_t count, const Sampler& sample, const Rounds& rounds);

}  // namespace tilesmith
