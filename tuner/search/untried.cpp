#include "tuner/search/untried.hpp"

#include <algorithm>

namespace tilesmith {
namespace {

constexpr std::size_t sample_size = 600;
constexpr std::size_t neighbourhood_size = 150;

}  // namespace

std::size_t differing_parameters(const Choice& a, const Choice& b) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < a.size(); ++i) count += a[i] == b[i] ? 0 : 1;
  return count;
}

Untried::Untried(const SearchSpace& space, std::vector<std::size_t> points)
    : space_(&space),
      points_(std::move(points)),
      left_(space.points.size()),
      size_(points_.size()) {
  for (const std::size_t point : points_) left_[point] = true;
}

void Untried::remove(std::size_t point) {
  if (left_[point]) --size_;
  left_[point] = false;
}

std::size_t Untried::draw() {
  while (true) {
    const std::size_t point = points_[next_++ % points_.size()];
    if (left_[point]) return point;
  }
}

std::vector<std::size_t> Untried::candidates(std::span<const std::size_t> leaders,
                                             std::vector<std::size_t> kept) {
  std::vector<std::size_t> found = std::move(kept);
  for (const std::size_t leader : leaders) {
    const std::vector<std::size_t>& near = neighbours(leader);
    found.insert(found.end(), near.begin(), near.end());
  }
  std::erase_if(found, [&](std::size_t point) { return !left_[point]; });
  for (std::size_t i = 0; i < std::min(sample_size, size_); ++i) found.push_back(draw());
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

// Those that differ in one parameter, then in two: constraints often tie a pair together.
const std::vector<std::size_t>& Untried::neighbours(std::size_t centre) {
  const auto [entry, is_new] = neighbours_.try_emplace(centre);
  std::vector<std::size_t>& near = entry->second;
  if (!is_new) return near;
  const Choice& choice = space_->points[centre].choice;
  std::vector<std::size_t> further;
  for (const std::size_t point : points_) {
    if (!left_[point]) continue;
    const std::size_t changes = differing_parameters(choice, space_->points[point].choice);
    if (changes <= 2) (changes == 2 ? further : near).push_back(point);
  }
  near.insert(near.end(), further.begin(), further.end());
  near.resize(std::min(near.size(), neighbourhood_size));
  return near;
}

}  // namespace tilesmith
