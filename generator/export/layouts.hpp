// Databases of format 1 have signatures without the buffers' pitches, which a header needs to tell
// buffers that overlap from buffers that interleave.
#pragma once

#include <string>

#include "generator/manifest/sources.hpp"

namespace tilesmith {

// `signature` with the layouts that it lacks, from an operation that has the same fields and
// buffers: one among `files`, or else the one that `name` names. Unchanged if there is none.
std::string with_layouts(const std::string& signature, const SourceFiles& files,
                         const std::string& name);

}  // namespace tilesmith
