// Runs a strategy against recorded times in place of a device.
#pragma once

#include <chrono>

#include "tuner/search/recorded_space.hpp"

namespace tilesmith {

struct ReplaySettings {
  std::string strategy;
  std::size_t trials = 0;
  double noise = 0;  // The standard deviation of the logarithm of a time.
};

struct ReplayResult {
  std::vector<Observation> trials;  // As the strategy saw them, noise included.

  // The recorded time of the trial that seemed fastest; none if all failed.
  std::optional<double> best_ms;
  double optimum_ms = 0;  // Of the whole space.
  double score() const { return best_ms ? optimum_ms / *best_ms : 0; }

  std::chrono::duration<double, std::milli> set_up{};
  std::chrono::duration<double, std::milli> searching{};
};

// In batches of 8.
ReplayResult replay(const RecordedSpace& recorded, const ReplaySettings& settings,
                    const SearchPrior& prior);

// What 200 trials on `other` say about the points of `recorded`.
std::vector<Observation> history_from(const RecordedSpace& other, const RecordedSpace& recorded,
                                      ReplaySettings settings, std::uint64_t seed);

}  // namespace tilesmith
