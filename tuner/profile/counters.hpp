// Hardware counters, through Nsight Compute's command line.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/reporter.hpp"

namespace tilesmith {

struct LaunchCounters {
  std::string kernel;
  std::string grid;
  std::string block;
  std::vector<std::pair<std::string, std::optional<double>>>
      values;  // Empty where the card has none.
};

// Runs `command` under ncu, and returns those of each launch inside the NVTX range `range`.
std::vector<LaunchCounters> read_counters(const std::vector<std::string>& command,
                                          const std::string& range, bool cold, Reporter& reporter);

}  // namespace tilesmith
