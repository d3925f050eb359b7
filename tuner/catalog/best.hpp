// The winners that a database has for some problems.
#pragma once

#include <string>
#include <vector>

#include "tuner/catalog/catalog.hpp"

namespace tilesmith {

// The selected winners. With every size given, the question is about one problem, tuned or not: a
// device and timing mode with no winner for it get the nearest, for each set of attributes that the
// settings leave open.
std::vector<Answer> best(const Selection& selection, const std::string& operation);

// The latest time of each variant that may win the winner's problem under its conditions, in the
// order in which they were first tried.
std::vector<db::Trial> standings(const db::Connection& database, const db::Shipped& winner);

}  // namespace tilesmith
