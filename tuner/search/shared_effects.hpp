// What the other families have learnt about the parameters that they share with one by name. A
// split_k or a tile_m that suits the problem tends to suit it in every family.
#pragma once

#include <span>
#include <vector>

#include "tuner/search/ranking.hpp"

namespace tilesmith {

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
