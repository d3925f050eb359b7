// Hardware counters, through Nsight Compute's command line.
#pragma once

#include <string>
#include <vector>

#include "tuner/cli/table.hpp"

namespace tilesmith {

// Runs `command` under ncu, and returns a row for each launch inside the NVTX range `range`.
std::vector<Row> read_counters(const std::vector<std::string>& command, const std::string& range,
                               bool cold);

}  // namespace tilesmith
