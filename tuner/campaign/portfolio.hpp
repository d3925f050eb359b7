// A portfolio is a few variants, each with a formula for its time, that together serve the problems
// which were not tuned. docs/portfolios.md has the method.
#pragma once

#include <random>

#include "tuner/campaign/problem_run.hpp"
#include "tuner/campaign/time_table.hpp"

namespace tilesmith {

// After the campaign's searches. Stores a portfolio for each set of attributes among its problems.
// Throws JobError if one has no member.
void build_portfolios(const Run& run);

// Fills in the table, on `problems` and then on others between them, until its trials of that kind
// have taken `budget`.
void cross_time(const Run& run, const std::vector<Scope>& problems, Seconds budget,
                TimeTable& table);

// A problem near one of `problems`, within their range of sizes and no more work than the largest.
// Nothing if this draw gave no such one.
std::optional<Scope> draw_problem(const Operation& operation, const std::vector<Scope>& problems,
                                  std::mt19937_64& random);

}  // namespace tilesmith
