// Compiles a source whose launches need several binaries, into one image.
#pragma once

#include "tuner/backend/backend.hpp"

namespace tilesmith {

// Its symbols and its log name each kernel and variable with its part, as the plan does.
Compilation compile_parts(const Compiler& compiler, const Source& source,
                          const std::string& architecture);

}  // namespace tilesmith
