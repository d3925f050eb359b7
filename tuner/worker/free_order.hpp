// An output whose order is free is sorted, like its answer, and then compared as any other.
#pragma once

#include <map>
#include <vector>

#include "generator/manifest/test_case.hpp"
#include "tuner/backend/backend.hpp"

namespace tilesmith {

// For each set of records, the first that may move, and the one after the last.
using RecordRanges = std::vector<std::pair<Integer, Integer>>;

struct PlacedOutput {
  Address address = 0;
  BufferCase layout;
};

// Outputs that are ordered alike move together, so a key keeps its value. The others, and the
// padding between rows, stay as they are. So do the records outside an output's `movable`.
void sort_free_orders(Device& device, std::vector<PlacedOutput> outputs,
                      const std::map<std::string, RecordRanges>& movable);

// The outputs whose unsorted answers leave equal records at an end, as a compaction into zeros
// does, with what lies between those ends. A kernel could write there instead, and sorting the ends
// too would hide it. The two lists have the same outputs, `before` as the reference found them.
std::map<std::string, RecordRanges> between_blank_ends(Device& device,
                                                       const std::vector<PlacedOutput>& before,
                                                       const std::vector<PlacedOutput>& answers);

}  // namespace tilesmith
