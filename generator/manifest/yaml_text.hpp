// What must be seen in a YAML file's text before yaml-cpp builds its tree: sizes that would fill
// the memory, and slips to which it gives another meaning without a word.
#pragma once

#include <string>

#include "support/error.hpp"

namespace tilesmith {

// The file's text, which is valid YAML and within the limits. Throws InputError.
std::string read_yaml_text(const std::string& path, const Location& named_at);

}  // namespace tilesmith
