// A campaign as the command line runs it.
#pragma once

#include "tuner/campaign/tune.hpp"

namespace tilesmith {

// Shows its progress on standard error. On Ctrl-C it stores the trials so far and throws Stopped,
// or ends the process if that takes more than a second.
TuneResult tune_in_terminal(const Campaign& campaign, const std::vector<DeviceName>& devices,
                            const std::string& database_path, OnWin on_win = {});

}  // namespace tilesmith
