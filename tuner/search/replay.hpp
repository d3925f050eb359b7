// Runs a strategy against recorded times in place of a device.
#pragma once

#include <chrono>

#include "support/reporter.hpp"
#include "tuner/search/recorded_trials.hpp"
#include "tuner/search/strategy.hpp"

namespace tilesmith {

// A space whose every point was measured, as a file holds it.
struct RecordedSpace {
  std::string path;
  SearchSpace space;
  std::vector<std::optional<double>> ms;  // For each point; none if it failed.
  std::vector<RecordedTrial> trials;      // For each point.
  std::vector<std::string> family_names;
};

// Of any file that read_recorded_trials() takes. The points are in the file's order.
RecordedSpace read_recorded_space(const std::string& path);

// Those of `trials` that are points of `space`, by the names of families and parameters.
std::vector<Observation> history_of(const std::vector<RecordedTrial>& trials,
                                    const SearchSpace& space,
                                    const std::vector<std::string>& family_names);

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
