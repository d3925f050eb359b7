// Runs one kernel for a profiler to watch. It opens the device in this process, because a worker
// ends by being killed, and a profiler would lose what it had not yet written.
#pragma once

#include "support/reporter.hpp"
#include "tuner/campaign/campaign.hpp"
#include "tuner/catalog/catalog.hpp"

namespace tilesmith {

// Around each call, and around nothing else.
inline constexpr const char* call_range = "tilesmith";

// Makes `calls` calls of each problem, after one to warm up. The kernel is a stored one or, if
// `stored` is null, the one variant that the campaign's pins and families leave. A problem that
// cannot be run is reported, and then the result is false.
bool profile(const Campaign& campaign, const KernelStore* stored, int calls, Reporter& reporter,
             const std::stop_token& stop = {});

struct LaunchCounters {
  std::string kernel;
  std::string grid;
  std::string block;
  Named<std::optional<double>> values;  // Empty where the card has none.
};

// Runs `command` under Nsight Compute's ncu, and returns those of each launch in a `call_range`.
std::vector<LaunchCounters> read_counters(const std::vector<std::string>& command, bool cold,
                                          Reporter& reporter);

}  // namespace tilesmith
