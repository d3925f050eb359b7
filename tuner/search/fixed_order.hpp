// The orders of the strategies that ignore results: exhaustive and random search.
#pragma once

#include "tuner/search/strategy.hpp"

namespace tilesmith {

std::vector<std::size_t> listed_order(const SearchSpace& space);

// Families take turns, so that a large one does not crowd out a small one.
std::vector<std::size_t> random_order(const SearchSpace& space, std::uint64_t seed);

}  // namespace tilesmith
