// Runs a campaign on this machine, with a thread for each card.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "db/sqlite.hpp"
#include "tuner/campaign/campaign.hpp"
#include "tuner/campaign/work_queue.hpp"

namespace tilesmith {

struct TuneResult {
  std::vector<Assignment> won;  // Those that have a winner from this run.
  std::size_t wanted = 0;
};

// Called once all of a problem's results are stored, by one thread at a time.
using OnWin = std::function<void(const Assignment&)>;

// A problem with no winner is explained on standard error, and the others go on. On Ctrl-C it
// stores the trials so far and throws Interrupted.
TuneResult tune(const Campaign& campaign, const std::vector<DeviceName>& devices,
                const std::string& database_path, const OnWin& on_win = {});

// One problem may prove another's winner wrong. This takes such problems out of `won`.
std::vector<Assignment> remove_refuted_wins(const db::Connection& database,
                                            const Campaign& campaign, std::vector<Assignment>& won);

}  // namespace tilesmith
