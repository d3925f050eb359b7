// Takes one problem through its stages: the search, the final race, and the fallbacks.
#pragma once

#include "tuner/campaign/problem_run.hpp"

namespace tilesmith {

// Returns whether the problem got a winner. Throws JobError if the card may be to blame: its worker
// is lost, or it cannot even hold the problem and compute the reference.
bool tune_problem(const Run& run, std::size_t index, std::size_t still_to_come);

}  // namespace tilesmith
