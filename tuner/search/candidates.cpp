#include "tuner/search/candidates.hpp"

#include <algorithm>

namespace tilesmith {
namespace {

constexpr std::size_t sample_size = 600;
constexpr std::size_t neighbourhood_size = 150;

std::vector<std::size_t> distinct(std::vector<std::size_t> points) {
  std::ranges::sort(points);
  points.erase(std::unique(points.begin(), points.end()), points.end());
  return points;
}

}  // namespace

std::size_t differing_parameters(const Configuration& a, const Configuration& b) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < a.size(); ++i) count += a[i] == b[i] ? 0 : 1;
  return count;
}

CandidatePool::CandidatePool(const SearchSpace& space, std::vector<std::size_t> points)
    : space_(&space),
      points_(std::move(points)),
      left_(space.points.size()),
      size_(points_.size()) {
  for (const std::size_t point : points_) left_[point] = true;
}

void CandidatePool::remove(std::size_t point) {
  if (left_[point]) --size_;
  left_[point] = false;
}

std::size_t CandidatePool::draw() {
  while (true) {
    const std::size_t point = points_[next_++ % points_.size()];
    if (left_[point]) return point;
  }
}

std::vector<std::size_t> CandidatePool::near(std::span<const std::size_t> leaders) {
  std::vector<std::size_t> found;
  for (const std::size_t leader : leaders) {
    std::ranges::copy_if(neighbours(leader), std::back_inserter(found),
                         [&](std::size_t point) { return contains(point); });
  }
  return distinct(std::move(found));
}

std::vector<std::size_t> CandidatePool::shortlist(std::span<const std::size_t> leaders,
                                                  std::vector<std::size_t> kept) {
  std::vector<std::size_t> found = std::move(kept);
  std::erase_if(found, [&](std::size_t point) { return !left_[point]; });
  std::ranges::copy(near(leaders), std::back_inserter(found));
  for (std::size_t i = 0; i < std::min(sample_size, size_); ++i) found.push_back(draw());
  return distinct(std::move(found));
}

// Those that differ in one parameter, then in two: constraints often tie a pair together.
const std::vector<std::size_t>& CandidatePool::neighbours(std::size_t centre) {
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

}  // namespace tilesmith
