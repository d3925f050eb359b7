// Winners as rows.
#pragma once

#include "tuner/catalog/catalog.hpp"
#include "tuner/cli/options.hpp"

namespace tilesmith {

// Nothing for an operation that counts no FLOPs.
std::optional<Value> tflops(double flops, double ms);

// The table shows their devices only if those differ.
std::vector<Row> winner_rows(const std::vector<Answer>& answers);

}  // namespace tilesmith
