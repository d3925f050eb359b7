// Predicts the scores of a family's untried variants from those of the tried ones.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "tuner/search/strategy.hpp"

namespace tilesmith {

// A way in which two variants of a family can differ, as the model sees them.
struct Feature {
  std::size_t parameter = 0;

  // From 0 to 1, for each of the parameter's values. With none, values are just equal or different.
  std::vector<float> positions;

  float usual_weight = 1;  // Before any result says how much the feature matters.

  float squared_distance(std::size_t a, std::size_t b) const {
    if (positions.empty()) return a == b ? 0 : 1;
    return (positions[a] - positions[b]) * (positions[a] - positions[b]);
  }
};

// Of each parameter that varies among `points`, which are of one family: its identity, and for a
// number also its logarithm and whether it is a power of two.
std::vector<Feature> features_of(const SearchSpace& space, std::span<const std::size_t> points);

struct Site {
  const Configuration* config = nullptr;
  float guess = 0;  // The score that other searches suggest. The model learns how far to trust it.
};

struct Evidence {
  std::vector<Site> sites;
  std::vector<float> scores;  // Higher is better. Sites past the last score await their results.
};

// Matern 3/2 over the features' weighted distance, plus a constant and a multiple of the guess.
class GaussianProcess {
 public:
  // Given each candidate's expected improvement (negative once taken), says which to take.
  using Pick = std::function<std::size_t(std::span<const double> promise)>;

  explicit GaussianProcess(std::vector<Feature> features);

  // Moves the features' weights and the noise a few steps towards those that explain the scores.
  void learn(const Evidence& evidence);

  std::vector<float> predict(const Evidence& evidence, std::span<const Site> sites) const;

  // Calls `pick` `count` times. A site that is awaited or was just picked counts as having scored
  // as predicted, which makes its surroundings less uncertain and so spreads a batch out.
  void choose(const Evidence& evidence, std::span<const Site> candidates, std::size_t count,
              const Pick& pick) const;

 private:
  std::vector<Feature> features_;
  std::vector<float> weights_;
  float noise_;
};

}  // namespace tilesmith
