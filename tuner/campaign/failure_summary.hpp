// Why most of a search's failed trials failed, and what their variants have in common.
#pragma once

#include <string>
#include <vector>

#include "db/records.hpp"

namespace tilesmith {

// Indented lines, each after a line break. `failures` must not be empty. Of `passed`, only the
// families and parameters count.
std::string summarize_failures(const std::vector<db::Trial>& failures,
                               const std::vector<db::Trial>& passed);

}  // namespace tilesmith
