// Evaluates a formula of an element's place for a whole buffer, on the host.
#pragma once

#include "generator/manifest/test_case.hpp"
#include "support/array.hpp"

namespace tilesmith {

// What a variant must do with one element of an output. Each is a bit, as in harness.cu.
enum Duty : unsigned char { must_match = 1, must_stay = 2, may_differ = 4 };

// These throw JobError if a formula has no value for some element.
Array formula_values(const BufferCase& input);
std::vector<unsigned char> duties_of(const BufferCase& output);

}  // namespace tilesmith
