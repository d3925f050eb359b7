// What to tune when somebody is waiting for one result.
#pragma once

#include "generator/manifest/operation.hpp"
#include "tuner/backend/backend.hpp"

namespace tilesmith {

// `problem`, or a smaller one if a call of it would take too long. Sizes keep their remainders by
// powers of two as far as they can, so that the winner's guards admit `problem` too.
Scope brief_problem(const Operation& operation, const Scope& problem, const DeviceInfo& device);

}  // namespace tilesmith
