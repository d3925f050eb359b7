// The ways in which two variants of a family can differ, as the model sees them.
#pragma once

#include <span>
#include <vector>

#include "tuner/search/strategy.hpp"

namespace tilesmith {

struct Feature {
  std::size_t parameter = 0;

  // From 0 to 1, for each of the parameter's values. With none, values are just equal or different.
  std::vector<float> positions;

  float usual_weight = 1;  // Before any result says how much the feature matters.

  float squared_distance(std::size_t a, std::size_t b) const {
    if (positions.empty()) return a == b ? 0 : 1;
    return (positions[a] - positions[b]) * (positions[a] - positions[b]);
  }
};

// Of each parameter that varies among `points`, which are of one family: its identity, and for a
// number also its logarithm and whether it is a power of two.
std::vector<Feature> features_of(const SearchSpace& space, std::span<const std::size_t> points);

}  // namespace tilesmith
