// A kernel and its manifest to start from.
#pragma once

#include <string>

namespace tilesmith {

// Writes NAME.cu and NAME.yaml in the working folder. Throws InputError rather than replace one.
void write_starter(const std::string& name);

}  // namespace tilesmith
