// Gives variants that failed another chance.
#pragma once

#include "tuner/campaign/problem_run.hpp"

namespace tilesmith {

// Audits variants again, each on the problem that it failed, among those with the campaign's
// attributes. One that passes is cleared. Unless the campaign asks for all, only failures under the
// checks of an earlier tilesmith are tried.
void retry_failures(const Run& run);

}  // namespace tilesmith
