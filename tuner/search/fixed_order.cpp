#include "tuner/search/fixed_order.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace tilesmith {

FixedOrder::FixedOrder(std::vector<std::size_t> order)
    : order_(std::move(order)), observed_(order_.size()) {}

std::vector<std::size_t> FixedOrder::propose(std::size_t count) {
  std::vector<std::size_t> points;
  for (; points.size() < count && next_ < order_.size(); ++next_) {
    if (!observed_[order_[next_]]) points.push_back(order_[next_]);
  }
  return points;
}

void FixedOrder::observe(std::size_t point, std::optional<double> /*ms*/) {
  observed_[point] = true;
}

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
