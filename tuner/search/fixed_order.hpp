// The strategies that ignore results: exhaustive and random search.
#pragma once

#include "tuner/search/strategy.hpp"

namespace tilesmith {

class FixedOrder final : public Strategy {
 public:
  // `order` has every point once.
  explicit FixedOrder(std::vector<std::size_t> order);

  std::vector<std::size_t> propose(std::size_t count) override;
  void observe(std::size_t point, std::optional<double> ms) override;

 private:
  std::vector<std::size_t> order_;
  std::vector<bool> observed_;
  std::size_t next_ = 0;
};

std::vector<std::size_t> listed_order(const SearchSpace& space);

// Families take turns, so that a large one does not crowd out a small one.
std::vector<std::size_t> random_order(const SearchSpace& space, std::uint64_t seed);

}  // namespace tilesmith
