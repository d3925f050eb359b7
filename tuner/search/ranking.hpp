// Turns times into scores by rank, so that neither a variant that is a hundred times slower nor one
// that failed distorts the model.
#pragma once

#include <span>
#include <vector>

#include "tuner/search/strategy.hpp"

namespace tilesmith {

struct Ranked {
  std::size_t point = 0;
  float score = 0;  // Normally distributed; the fastest has the highest, and failures the lowest.
};

// The best first. Equal times get equal scores.
std::vector<Ranked> ranked(std::vector<Observation> results);

// At most `count`: the best for one half, and an even selection of the rest for the other.
std::vector<Ranked> thinned(std::span<const Ranked> ranking, std::size_t count);

}  // namespace tilesmith
