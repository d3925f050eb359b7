// The runtime's values, under the names that the whole program uses.
#pragma once

#include "runtime/value.hpp"

namespace tilesmith {

using runtime::as_integer;
using runtime::as_real;
using runtime::as_word;
using runtime::FormulaError;
using runtime::Integer;
using runtime::is_true;
using runtime::Scope;
using runtime::Value;

}  // namespace tilesmith
