// The points of a family that are left, and which of them are worth the model's time.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "tuner/search/strategy.hpp"

namespace tilesmith {

std::size_t differing_parameters(const Configuration& a, const Configuration& b);

class CandidatePool {
 public:
  // `points` are in random order.
  CandidatePool(const SearchSpace& space, std::vector<std::size_t> points);

  std::size_t size() const { return size_; }
  bool contains(std::size_t point) const { return left_[point]; }
  void remove(std::size_t point);

  // A random one; there must be some.
  std::size_t draw();

  // In order, each once, here and below.
  std::vector<std::size_t> near(std::span<const std::size_t> leaders);

  // Those of `kept` that are left, the neighbours of `leaders`, and a random sample.
  std::vector<std::size_t> shortlist(std::span<const std::size_t> leaders,
                                     std::vector<std::size_t> kept);

 private:
  const std::vector<std::size_t>& neighbours(std::size_t centre);

  const SearchSpace* space_;
  std::vector<std::size_t> points_;
  std::vector<bool> left_;
  std::size_t size_;
  std::size_t next_ = 0;
  std::map<std::size_t, std::vector<std::size_t>> neighbours_;
};

}  // namespace tilesmith
