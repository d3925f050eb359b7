// Runs one kernel for a profiler to watch. It opens the device in this process, because a worker
// ends by being killed, and a profiler would lose what it had not yet written.
#pragma once

#include "db/sqlite.hpp"
#include "support/reporter.hpp"
#include "tuner/campaign/campaign.hpp"

namespace tilesmith {

// Around each call, and around nothing else.
inline constexpr const char* call_range = "tilesmith";

// Makes `calls` calls of each problem, after one to warm up. The kernel is the database's or, if
// that is null, the one variant that the campaign's pins and families leave. A problem that cannot
// be run is reported, and then the result is false.
bool profile(const Campaign& campaign, const db::Connection* database, int calls,
             Reporter& reporter, const std::stop_token& stop = {});

}  // namespace tilesmith
