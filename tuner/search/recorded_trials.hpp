// Reads trials from the files in which tuners record them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "generator/expression/tree.hpp"
#include "support/error.hpp"

namespace tilesmith {

struct RecordedTrial {
  Location where;
  std::string family;                                 // Empty if the file has none.
  std::vector<std::pair<std::string, Value>> values;  // Every number is a double.
  std::optional<double> ms;                           // None if it failed.
};

// From T4, a cache of Kernel Tuner's, the CSV of `tilesmith trials`, or a CSV of parameters and
// `time_ms`. Each variant comes once, with its last result. All are of one problem and one device,
// and at least one has a time.
std::vector<RecordedTrial> read_recorded_trials(const std::string& path);

}  // namespace tilesmith
