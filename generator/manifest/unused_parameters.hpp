// Finds the parameters whose search would only time one kernel over and over.
#pragma once

#include "generator/manifest/family.hpp"

namespace tilesmith {

// Throws InputError for a parameter that can change neither a binary nor a plan, whatever the
// problem, the device and the other parameters are. `symbols` is the operation's.
void require_effective_parameters(const Yaml& manifest, const Family& family, SymbolTable symbols);

}  // namespace tilesmith
