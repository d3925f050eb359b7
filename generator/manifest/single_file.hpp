#pragma once

#include "generator/manifest/operation.hpp"

namespace tilesmith {

// As read_single_file(), for what was translated from another tool's format. There a parameter may
// change nothing.
Operation read_translated_file(const Yaml& yaml, SourceFiles files);

}  // namespace tilesmith
