// T1, the input format of Kernel Tuner, KTT and BAT. A mistake, or a feature that is not supported,
// is an InputError with its line in the JSON.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "generator/manifest/operation.hpp"

namespace tilesmith::t1 {

// By its extension: tilesmith's own files are YAML.
bool is_specification(const std::string& path);

// The file as an operation with one family and one problem.
Operation load_operation(const std::string& path);

// Its `Search` and `Budget`, as a campaign's keys.
std::vector<Setting> search_options(const std::string& path);

// Only the parameters and conditions, whatever the kernel is written in and whether or not it is
// here.
Family load_family(const std::string& path);

// A parameter's `Values`: Python's lists, tuples, range(), list(), comprehensions, and + between
// them. Throws FormulaError, and does so early for a list that would be too long.
std::vector<Value> evaluate_list(std::string_view text);

}  // namespace tilesmith::t1

namespace tilesmith {

// load_operation(), for a T1 file too.
Operation open_operation(const std::string& name, const Location& named_at = {});

}  // namespace tilesmith
