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

// The best first. Equal times get equal scores. Of more than `most`, it keeps the best for one
// half, and an even selection of the rest for the other.
std::vector<Ranked> ranked(std::vector<Observation> results, std::size_t most = SIZE_MAX);

// What the other families have learnt about the parameters that they share with one by name. A
// split_k or a tile_m that suits the problem tends to suit it in every family.
class SharedEffects {
 public:
  // `rankings` may include the family's own, which is ignored.
  SharedEffects(const SearchSpace& space, std::size_t family,
                std::span<const std::vector<Ranked>> rankings);

  // The score that they suggest for a variant of the family.
  float guess(const Configuration& config) const;

 private:
  struct Effect {
    float sum = 0;
    float count = 0;
  };

  std::vector<std::vector<Effect>> effects_;  // By parameter and value.
};

}  // namespace tilesmith
