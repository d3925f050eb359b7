// The user's own modules that a Python file imports. They are found without running anything,
// since results are also judged where there is no Python.
#pragma once

#include "generator/manifest/sources.hpp"

namespace tilesmith {

// `script`, and what it may import, directly or not, from its own folder or from $PYTHONPATH.
// Installed libraries are left out.
SourceFiles python_files(const std::string& script, const Location& named_at = {});

}  // namespace tilesmith
