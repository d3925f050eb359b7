// A T1 parameter's `Values`: the part of Python that makes lists.
#pragma once

#include <string_view>
#include <vector>

#include "generator/expression/tree.hpp"

namespace tilesmith::t1 {

// Lists, tuples, range(), list(), comprehensions, and + between them. Throws FormulaError, and
// does so early for a list that would be too long.
std::vector<Value> evaluate_list(std::string_view text);

}  // namespace tilesmith::t1
