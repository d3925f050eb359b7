// The guided search within one family.
#pragma once

#include <unordered_map>

#include "tuner/search/candidates.hpp"
#include "tuner/search/family_budget.hpp"
#include "tuner/search/gaussian_process.hpp"
#include "tuner/search/ranking.hpp"

namespace tilesmith {

class FamilySearch {
 public:
  // `points` are all of the family's, in random order; there must be some.
  FamilySearch(const SearchSpace& space, const std::vector<std::size_t>& points,
               const SearchPrior& prior);

  std::size_t family() const { return family_; }
  FamilyProgress progress() const;
  std::vector<Ranked> ranking() const;

  // Takes a point as proposed, unless it was proposed or observed before.
  bool claim(std::size_t point);

  // `count` is no more than are untried, and small enough to be chosen from one sample.
  std::vector<std::size_t> propose(std::size_t count, const SharedEffects& shared);

  // Compiled neighbours of the best results. They do not count against the family's share.
  std::vector<std::size_t> propose_compiled(std::size_t count, const SharedEffects& shared);

  void observe(const Observation& result);

 private:
  std::vector<Site> sites(std::span<const std::size_t> points, const SharedEffects& shared);
  void recall(std::span<const std::size_t> points);
  std::size_t draw();
  std::vector<std::size_t> leaders() const;
  std::vector<std::size_t> choose(std::span<const std::size_t> candidates, std::size_t count,
                                  const SharedEffects& shared);

  const SearchSpace* space_;
  std::size_t family_;
  std::function<bool(std::size_t)> is_compiled_;
  CandidatePool candidates_;
  std::vector<std::size_t> pending_;
  std::vector<Observation> results_;
  std::vector<std::size_t> runners_up_;  // Of the last choice.
  std::size_t spares_ = 0;               // How many propose_compiled() has given.
  GaussianProcess model_;

  Evidence history_;
  GaussianProcess history_model_;
  std::unordered_map<std::size_t, float> recalled_;  // The history model's scores, by point.
};

}  // namespace tilesmith
