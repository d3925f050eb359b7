// Proposes the variants that a family's cost terms rate best, with weights fitted to the results so
// far. Which tiles and splits suit a problem changes sharply with their sizes. The terms know that,
// where a model of the parameters alone needs many trials to learn it.
#pragma once

#include <span>
#include <unordered_map>

#include "tuner/search/strategy.hpp"

namespace tilesmith {

class CostGuide {
 public:
  // `points` are of one family, in random order.
  CostGuide(const SearchSpace& space, std::span<const std::size_t> points,
            const SearchPrior& prior);

  // Up to `count`, the cheapest first. It leaves out those that promise no gain, and those that the
  // terms can hardly tell from a result, a pending point or each other.
  std::vector<std::size_t> propose(std::size_t count, const std::vector<Observation>& results,
                                   std::span<const std::size_t> pending);

 private:
  const std::vector<float>& terms(std::size_t point);
  Weights fit(const std::vector<Observation>& fastest_first);

  const SearchSpace* space_;
  std::vector<std::size_t> points_;
  TermsOf terms_of_;
  Weights prior_;  // From other problems, or empty.
  std::unordered_map<std::size_t, std::vector<float>> terms_;
};

}  // namespace tilesmith
