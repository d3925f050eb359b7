// The second stage: the race that decides what ships.
#pragma once

#include <optional>

#include "tuner/campaign/search.hpp"

namespace tilesmith {

// Races the best of `screened` and the previous winner, audits the fastest, and stores the first
// that passes, with a time from fresh samples. Returns its trial, or nothing if none passed.
std::optional<db::Trial> run_final(Attempt& attempt, const std::vector<Screened>& screened);

// For a problem that got no winner, a header would run another problem's. This audits that one
// here, and each that takes its place if it is refuted.
void check_stand_in(Attempt& attempt);

// Sees to it that a general variant is stored for the problem's attributes, if a family has one.
void provide_general_variant(Attempt& attempt);

}  // namespace tilesmith
