// The default strategy: hints first, then a model for each family, with most of the trials going to
// the families that may still win.
#pragma once

#include <deque>

#include "tuner/search/family_search.hpp"
#include "tuner/search/strategy.hpp"

namespace tilesmith {

class Guided final : public Strategy {
 public:
  Guided(const SearchSpace& space, const SearchPrior& prior);

  std::vector<std::size_t> propose(std::size_t count) override;
  std::vector<std::size_t> propose_compiled(std::size_t count) override;
  void observe(std::size_t point, std::optional<double> ms) override;

 private:
  FamilySearch& search_of(std::size_t point);
  std::vector<std::vector<Ranked>> rankings() const;
  std::vector<std::size_t> propose_batch(std::size_t count);

  const SearchSpace* space_;
  std::vector<FamilySearch> searches_;  // Of the families that have points.
  std::deque<std::size_t> initial_points_;
};

}  // namespace tilesmith
