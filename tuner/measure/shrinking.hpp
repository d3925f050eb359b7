// Smaller problems that stand for a large one. An argument at its default follows the sizes, and
// one that the problem sets, such as an odd pitch, stays.
#pragma once

#include <functional>

#include "generator/manifest/operation.hpp"

namespace tilesmith {

// `problem` with the sizes of the operation's `screening`. Throws InputError if that is not legal.
Scope screening_problem(const Operation& operation, const Scope& problem);

// Halves the largest size, again and again, for as long as the problem is too large and has a size
// of `least_halved` or more that the operation lets shrink. Sizes keep their remainders by powers
// of two as far as they can, so that the same variants are valid.
Scope shrunk(const Operation& operation, Scope problem, Integer least_halved,
             const std::function<bool(const Scope&)>& too_large);

}  // namespace tilesmith
