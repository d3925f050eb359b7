// The first stage: tries variants in a strategy's order until the budget is spent.
#pragma once

#include <vector>

#include "tuner/campaign/problem_run.hpp"

namespace tilesmith {

struct Screened {
  Variant variant;
  double ms = 0;
};

// The variants that passed, in this run or an earlier one, the fastest first. Throws JobError if no
// family has a variant for the problem.
std::vector<Screened> search(ProblemRun& problem_run, std::optional<Seconds> later_problems);

}  // namespace tilesmith
