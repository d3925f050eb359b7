// The points of a family that are left, and which of them are worth the model's time.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "support/lists.hpp"
#include "tuner/search/strategy.hpp"

namespace tilesmith {

class CandidatePool {
 public:
  // `points` are in random order.
  CandidatePool(const SearchSpace& space, std::vector<std::size_t> points)
      : space_(&space),
        points_(std::move(points)),
        left_(space.points.size()),
        size_(points_.size()) {
    for (const std::size_t point : points_) left_[point] = true;
  }

  std::size_t size() const { return size_; }
  bool contains(std::size_t point) const { return left_[point]; }

  void remove(std::size_t point) {
    if (left_[point]) --size_;
    left_[point] = false;
  }

  // A random one; there must be some.
  std::size_t draw() {
    while (true) {
      const std::size_t point = points_[next_++ % points_.size()];
      if (left_[point]) return point;
    }
  }

  // In order, each once, here and below.
  std::vector<std::size_t> near(std::span<const std::size_t> leaders) {
    std::vector<std::size_t> found;
    for (const std::size_t leader : leaders) {
      std::ranges::copy_if(neighbours(leader), std::back_inserter(found),
                           [&](std::size_t point) { return contains(point); });
    }
    return distinct(std::move(found));
  }

  // Those of `kept` that are left, the neighbours of `leaders`, and a random sample.
  std::vector<std::size_t> shortlist(std::span<const std::size_t> leaders,
                                     std::vector<std::size_t> kept) {
    std::vector<std::size_t> found = std::move(kept);
    std::erase_if(found, [&](std::size_t point) { return !left_[point]; });
    std::ranges::copy(near(leaders), std::back_inserter(found));
    for (std::size_t i = 0; i < std::min(sample_size, size_); ++i) found.push_back(draw());
    return distinct(std::move(found));
  }

 private:
  static constexpr std::size_t sample_size = 600;
  static constexpr std::size_t neighbourhood_size = 150;

  // Those that differ in one parameter, then in two: constraints often tie a pair together.
  const std::vector<std::size_t>& neighbours(std::size_t centre) {
    const auto [entry, is_new] = neighbours_.try_emplace(centre);
    std::vector<std::size_t>& found = entry->second;
    if (!is_new) return found;
    const Configuration& config = space_->points[centre].config;
    std::vector<std::size_t> further;
    for (const std::size_t point : points_) {
      if (!left_[point]) continue;
      const std::size_t changes = differing_parameters(config, space_->points[point].config);
      if (changes <= 2) (changes == 2 ? further : found).push_back(point);
    }
    found.insert(found.end(), further.begin(), further.end());
    found.resize(std::min(found.size(), neighbourhood_size));
    return found;
  }

  const SearchSpace* space_;
  std::vector<std::size_t> points_;
  std::vector<bool> left_;
  std::size_t size_;
  std::size_t next_ = 0;
  std::map<std::size_t, std::vector<std::size_t>> neighbours_;
};

}  // namespace tilesmith
