// Runs a strategy against recorded times in place of a device.
#pragma once

#include <chrono>

#include "support/reporter.hpp"
#include "tuner/search/strategy.hpp"

namespace tilesmith {

// A space whose every point was measured, as a CSV file holds it.
struct RecordedSpace {
  std::string path;
  SearchSpace space;
  std::vector<std::optional<double>> ms;  // For each point; none if it failed.
};

// The file has a column for each parameter and `time_ms`, which is empty where the variant failed.
// The result has one family, with its points in the file's order, and at least one time.
RecordedSpace read_recorded_space(const std::string& path);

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

// What 200 trials on the space at `path`, if any, say about the points of `recorded`. Both must
// have the same parameters, in any order and letter case.
SearchPrior prior_from_file(const std::string& path, const RecordedSpace& recorded,
                            ReplaySettings settings, std::uint64_t seed, Reporter& reporter);

}  // namespace tilesmith
