// Winners as rows.
#pragma once

#include "tuner/catalog/catalog.hpp"
#include "tuner/catalog/notices.hpp"
#include "tuner/cli/options.hpp"

namespace tilesmith {

// Nothing for an operation that counts no FLOPs.
std::optional<Value> tflops(double flops, double ms);

// The table shows their devices only if those differ.
std::vector<Row> winner_rows(const std::vector<Answer>& answers);

Row winner_row(const Answer& answer, bool show_device);
Row winner_row(const Signature& signature, const Catalog::Entry& entry, const Scope& problem,
               bool show_device);

}  // namespace tilesmith
