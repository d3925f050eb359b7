// Runs a campaign.
#pragma once

#include <string>
#include <vector>

#include "tuner/campaign/campaign.hpp"

namespace tilesmith {

struct TuneResult {
  db::Conditions conditions;
  std::vector<std::string> won;  // The keys of the problems that have a winner from this run.
};

// A problem with no winner is explained on standard error, and the others go on. On Ctrl-C it
// stores the trials so far and throws Interrupted.
TuneResult tune(const Campaign& campaign, const std::string& database_path);

}  // namespace tilesmith
