// The room that a plan's scratch buffers take, as a formula.
#pragma once

#include <vector>

#include "generator/expression/tree.hpp"

namespace tilesmith {

// What runtime::schedule reports as workspace_bytes for buffers of these sizes, padding included.
Node scratch_span(const std::vector<Node>& sizes);

}  // namespace tilesmith
