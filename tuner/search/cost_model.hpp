// Predicts times from weighted terms, and picks the few variants whose predictions choose well.
#pragma once

#include <map>
#include <span>
#include <vector>

namespace tilesmith {

// The first `serial` weighted terms add up. The others are of work that overlaps, so they count as
// the root of the sum of their squares: a maximum with its corners rounded.
struct CostModel {
  std::size_t serial = 0;
  std::vector<double> weights;

  // Infinite with no weights.
  double predict(std::span<const float> terms) const;
};

struct TimedTerms {
  std::span<const float> terms;  // None is negative, and the first is 1.
  double ms = 0;
  double best_ms = ms;  // Of any variant on that problem.
};

// A start for fitting, in which the terms are equally large. One that is always 0 gets no weight.
CostModel even_model(const std::vector<TimedTerms>& times, std::size_t serial);

// Minimises the errors of the times' logarithms, plus `stiffness` times the squared distance of the
// weights' logarithms from those of `prior`. So no weight turns negative, and those that the times
// say little about stay near the prior's.
CostModel fit_model(const std::vector<TimedTerms>& times, const CostModel& prior, double stiffness);

// One variant on one problem.
struct Prospect {
  float cost = 0;    // As predicted. Infinite if the variant does not admit the problem.
  float regret = 0;  // The logarithm of its time over the best.
};

// By the variant's number, then by problem.
using Prospects = std::map<std::size_t, std::vector<Prospect>>;

// What is left on each problem if it takes the cheapest of `members`.
std::vector<Prospect> cheapest(const Prospects& variants, const std::vector<std::size_t>& members);

// At most `count` variants that leave little regret, and least of all a large one.
std::vector<std::size_t> cover(const Prospects& variants, std::size_t count);

}  // namespace tilesmith
