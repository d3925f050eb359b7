// Made-up spaces that behave like a GPU's, and a driver that treats a strategy as `tune` does.
#pragma once

#include "tuner/search/replay.hpp"

namespace tilesmith::test {

struct FamilyShape {
  std::size_t parameters = 0;  // Up to 9. Families share the first few by name.
  std::size_t points = 0;      // At most; fewer if the parameters allow no more.
  double optimum_ms = 1;
};

// Times have preferred values, interactions, cliffs, roughness and failures. Spaces that differ
// only in `card` have the same points and similar times.
RecordedSpace generated_space(const std::vector<FamilyShape>& shapes, std::uint64_t seed,
                              std::uint64_t card = 0);

// Keeps up to 20 proposals pending, asks for 4 or more at a time and answers in random order.
// Returns the points in the order of their results.
std::vector<std::size_t> drive(Strategy& strategy, const RecordedSpace& recorded,
                               std::size_t trials);

// The optimum over the best time among `points`.
double score(const RecordedSpace& recorded, const std::vector<std::size_t>& points);

}  // namespace tilesmith::test
