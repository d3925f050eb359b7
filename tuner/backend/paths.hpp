// Binaries, logs and compilers' names go into databases, headers and reports, which people pass on.
// They must not tell where anything lies on the machine that made them.
#pragma once

#include <string>
#include <vector>

#include "tuner/backend/backend.hpp"

namespace tilesmith {

// A compiler's flags with each absolute path cut down to its file's name, and with a hash that
// still tells different ones apart.
std::string flags_without_paths(const std::string& flags);

// Paths under `folders` become relative, as in __FILE__ and line information. The image keeps its
// length, so this suits any compiler's.
Compilation without_folders(Compilation compilation, const std::vector<std::string>& folders);

}  // namespace tilesmith
