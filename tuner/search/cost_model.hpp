// Predicts times as weighted sums of terms, and picks the few variants whose predictions choose
// well.
#pragma once

#include <map>
#include <span>
#include <vector>

namespace tilesmith {

using Weights = std::vector<double>;

// Infinite with no weights.
double weighted_cost(const Weights& weights, std::span<const float> terms);

struct TimedTerms {
  std::span<const float> terms;  // None is negative, and the first is 1.
  double ms = 0;
  double best_ms = ms;  // Of any variant on that problem.
};

// A start for fitting, in which the terms are equally large. One that is always 0 gets no weight.
Weights even_weights(const std::vector<TimedTerms>& times);

// Minimises the errors of the times' logarithms, plus `stiffness` times the squared distance of the
// weights' logarithms from those of `prior`. So no weight turns negative, and those that the times
// say little about stay near the prior's.
Weights fit_weights(const std::vector<TimedTerms>& times, const Weights& prior, double stiffness);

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
