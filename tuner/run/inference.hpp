// Works out a problem from the shapes and types of its input arrays.
#pragma once

#include "generator/manifest/operation.hpp"
#include "tuner/formats/format.hpp"

namespace tilesmith {

// The one legal problem that agrees with `given` and the shapes, and converts the fewest arrays.
// Throws InputError if there is none, or several: a layout is never guessed.
Scope infer_problem(const Operation& operation, const Scope& given, const Arrays& inputs);

// That of an input with the same axes, if there is one.
Shape output_shape(const Operation& operation, const BufferLayout& output, const Scope& problem,
                   const Arrays& inputs);

}  // namespace tilesmith
