// A space whose every point was measured, as a CSV file holds it.
#pragma once

#include <string>
#include <vector>

#include "tuner/search/strategy.hpp"

namespace tilesmith {

struct RecordedSpace {
  std::string path;
  SearchSpace space;
  std::vector<std::optional<double>> ms;  // For each point; none if it failed.
};

// The file has a column for each parameter and `time_ms`, which is empty where the variant failed.
// The result has one family, with its points in the file's order, and at least one time.
RecordedSpace read_recorded_space(const std::string& path);

// Results of `from` as results of the same variants in `to`, less those that it lacks. Both are as
// read from files, and must have the same parameters, in any order and letter case.
std::vector<Observation> carry_over(const std::vector<Observation>& results,
                                    const RecordedSpace& from, const RecordedSpace& to);

}  // namespace tilesmith
