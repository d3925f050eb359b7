// The second stage: the race that decides what ships.
#pragma once

#include <optional>

#include "tuner/campaign/search.hpp"

namespace tilesmith {

// Races the best of `screened` and the previous winner, audits the fastest, and stores the first
// that passes, with a time from fresh samples. Returns its trial, or nothing if none passed.
std::optional<db::Trial> run_final(Attempt& attempt, const std::vector<Screened>& screened);

// Sees to it that a general variant is stored for the problem's attributes, if a family has one.
void provide_general_variant(Attempt& attempt);

}  // namespace tilesmith
