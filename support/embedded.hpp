// Files that the build puts into the program: templates/ and runtime/, by their path in the tree.
#pragma once

#include <map>
#include <string_view>

namespace tilesmith {

const std::map<std::string_view, std::string_view>& embedded_files();

}  // namespace tilesmith
