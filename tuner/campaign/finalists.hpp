// What the final races of both objectives share: who enters, and how the result is stored.
#pragma once

#include <list>

#include "tuner/campaign/stages.hpp"

namespace tilesmith {

// With its earlier time. If it no longer builds, that is recorded.
std::optional<Candidate> finalist(ProblemRun& problem_run, const Screened& screened);

// Adds those that may run to `finalists`, and takes them out of `waiting`. Returns all.
std::vector<db::Trial> enter_previous_winners(ProblemRun& problem_run, std::list<Screened>& waiting,
                                              std::vector<Candidate>& finalists);

// Records each finalist's result. The winner, if there is one, takes over from `previous`.
std::optional<db::Trial> conclude_race(ProblemRun& problem_run, std::vector<Candidate>& finalists,
                                       const std::vector<Measurement>& results,
                                       std::optional<std::size_t> winner,
                                       std::vector<db::Trial> previous);

}  // namespace tilesmith
