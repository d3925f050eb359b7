// The kernels that serve calls with no winner of their own.
#pragma once

#include "tuner/campaign/problem_run.hpp"

namespace tilesmith {

// For a problem that got no winner, a header would run another problem's. This audits that one
// here, and each that takes its place if it fails.
void check_stand_in(ProblemRun& problem_run);

// The same at the sizes of a problem that got no winner, with the default arguments. That tells
// whether its arguments alone are to blame. No other ProblemRun may be in use.
void check_sizes_alone(const Run& run, const Scope& problem);

// Sees to it that a general variant is stored for the problem's attributes, if a family has one.
// On NVIDIA's cards, one is stored as PTX too.
void provide_general_variant(ProblemRun& problem_run);

// The general variants that may ship as PTX, in the order of their families: those whose
// requirements and shared memory suit every card that could be given it. `ptx` has a virtual
// architecture.
std::vector<Variant> variants_for_ptx(const Operation& operation, const BuildContext& ptx);

}  // namespace tilesmith
