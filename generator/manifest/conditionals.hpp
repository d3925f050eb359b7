// Finds the branches of #if that no compilation takes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "generator/expression/tree.hpp"

namespace tilesmith {

// Macros that come from outside a source, with all the values of each. None if they are not known.
using GivenMacros = std::map<std::string, std::vector<Value>>;

// `code` without those branches, and without the conditions that always come out the same.
std::string without_dead_branches(std::string code, const GivenMacros& given);

}  // namespace tilesmith
