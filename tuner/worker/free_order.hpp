// An output whose order is free is sorted, like its answer, and then compared as any other.
#pragma once

#include <vector>

#include "generator/manifest/test_case.hpp"
#include "tuner/backend/backend.hpp"

namespace tilesmith {

struct PlacedOutput {
  Address address = 0;
  BufferCase layout;
};

// Outputs that are ordered alike move together, so a key keeps its value. The others, and the
// padding between rows, stay as they are.
void sort_free_orders(Device& device, std::vector<PlacedOutput> outputs);

// Names an output whose unsorted answer leaves equal records at an end, as a compaction into zeros
// does, or returns "". A kernel could write there instead, and sorting would hide it. The two lists
// have the same outputs, `before` as the reference found them.
std::string output_with_blank_end(Device& device, const std::vector<PlacedOutput>& before,
                                  const std::vector<PlacedOutput>& answers);

}  // namespace tilesmith
