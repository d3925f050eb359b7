// T1, the input format of Kernel Tuner, KTT and BAT. A mistake, or a feature that is not supported,
// is an InputError with its line in the JSON.
#pragma once

#include <string>
#include <vector>

#include "generator/manifest/operation.hpp"

namespace tilesmith::t1 {

// By its extension: tilesmith's own files are YAML.
bool is_specification(const std::string& path);

// The file as an operation with one family and one problem.
Operation load_operation(const std::string& path);

// Its `Search` and `Budget`, as a campaign's keys.
std::vector<Setting> search_options(const std::string& path);

// The file's contents without what only says which variants to try, and how.
std::string text_without_space(const Yaml& root);

// Only the parameters and conditions, whatever the kernel is written in and whether or not it is
// here.
Family load_family(const std::string& path);

}  // namespace tilesmith::t1

namespace tilesmith {

// load_operation(), for a T1 file too.
Operation open_operation(const std::string& name, const Location& named_at = {});

}  // namespace tilesmith
