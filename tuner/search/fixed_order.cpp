#include "tuner/search/fixed_order.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace tilesmith {

std::vector<std::size_t> listed_order(const SearchSpace& space) {
  std::vector<std::size_t> order(space.points.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::vector<std::size_t> random_order(const SearchSpace& space, std::uint64_t seed) {
  std::vector<std::size_t> order = listed_order(space);
  std::ranges::shuffle(order, std::mt19937_64(seed));
  std::vector<std::size_t> drawn(space.families.size());
  std::vector<std::size_t> turn(order.size());
  for (const std::size_t point : order) turn[point] = drawn[space.points[point].family]++;
  std::ranges::stable_sort(order, {}, [&](std::size_t point) { return turn[point]; });
  return order;
}

}  // namespace tilesmith
