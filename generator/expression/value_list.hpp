// The part of Python that makes lists, for the values of parameters and fields.
#pragma once

#include <string_view>
#include <vector>

#include "generator/expression/tree.hpp"

namespace tilesmith {

// Lists, tuples, range(), list(), comprehensions, and + between them. Throws FormulaError, and
// does so early for a list that would be too long.
std::vector<Value> evaluate_list(std::string_view text);

// Whether `text` is meant as a list, where a single value could stand too.
bool is_list_expression(std::string_view text);

// Evaluates one. As in YAML, words need no quotes. Lists that share their count of `steps` share
// the limit on it.
std::vector<Value> evaluate_list_expression(std::string_view text, std::size_t& steps);

}  // namespace tilesmith
