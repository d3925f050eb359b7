// The second stage: the race that decides what ships.
#pragma once

#include <optional>

#include "tuner/campaign/search.hpp"

namespace tilesmith {

// Races the best of `screened` and the previous winners, audits the fastest, and stores the first
// that passes, with a time from fresh samples. Returns its trial, or nothing if none passed.
std::optional<db::Trial> run_final(ProblemRun& problem_run, const std::vector<Screened>& screened);

}  // namespace tilesmith
