#include "tuner/search/cost_model.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>

namespace tilesmith {
namespace {

constexpr int most_steps = 40;
constexpr double settled_gain = 1e-6;   // In the mean squared error.
constexpr double outlying_error = 0.2;  // Beyond it an error counts linearly, as in Huber's loss.

constexpr Prospect unserved{INFINITY, 3};
constexpr double least_gain = 0.01;  // One percent on one problem.

double loss(const Prospect& prospect) {
  const double regret = std::min(prospect.regret, unserved.regret);
  return regret + 15 * regret * regret;
}

}  // namespace

double weighted_cost(const Weights& weights, std::span<const float> terms) {
  if (weights.empty()) return INFINITY;
  return std::inner_product(weights.begin(), weights.end(), terms.begin(), 0.0);
}

Weights even_weights(const std::vector<TimedTerms>& times) {
  Weights weights(times.at(0).terms.size());
  for (std::size_t j = 0; j < weights.size(); ++j) {
    double count = 0;
    double rate = 0;
    for (const TimedTerms& time : times) {
      count += time.terms[j] > 0 ? 1 : 0;
      rate += time.terms[j] / time.ms;
    }
    if (count > 0) weights[j] = count / rate / static_cast<double>(weights.size());
  }
  return weights;
}

// By Gauss and Newton. The slope along a weight's logarithm is its term's share of the cost.
Weights fit_weights(const std::vector<TimedTerms>& times, const Weights& prior, double stiffness) {
  const Eigen::Index size = std::ssize(prior);
  Weights weights = prior;
  Eigen::VectorXd shift = Eigen::VectorXd::Zero(size);
  Eigen::VectorXd shares(size);
  for (int steps = 0; steps < most_steps; ++steps) {
    Eigen::MatrixXd curvature = stiffness * Eigen::MatrixXd::Identity(size, size);
    Eigen::VectorXd slope = -stiffness * shift;
    for (const auto& [terms, ms, best_ms] : times) {
      const double cost = weighted_cost(weights, terms);
      for (Eigen::Index j = 0; j < size; ++j) shares[j] = weights[j] * terms[j] / cost;
      const double error = std::log(ms / cost);
      // A cost must be right where its variant contends, or seems to. Elsewhere it need only be
      // high.
      const double importance = std::pow(std::min(1.0, best_ms / std::min(ms, cost)), 4);
      const double pull = importance / std::max(1.0, std::abs(error) / outlying_error);
      curvature.noalias() += pull * shares * shares.transpose();
      slope += pull * error * shares;
    }
    const Eigen::VectorXd step = curvature.llt().solve(slope);
    shift += step / std::max(1.0, step.lpNorm<Eigen::Infinity>());
    for (Eigen::Index j = 0; j < size; ++j) weights[j] = prior[j] * std::exp(shift[j]);
    if (step.dot(slope) < settled_gain * static_cast<double>(times.size())) break;
  }
  return weights;
}

std::vector<Prospect> cheapest(const Prospects& variants, const std::vector<std::size_t>& members) {
  std::vector chosen(variants.empty() ? 0 : variants.begin()->second.size(), unserved);
  for (const std::size_t member : members) {
    std::ranges::transform(chosen, variants.at(member), chosen.begin(),
                           [](Prospect a, Prospect b) { return b.cost < a.cost ? b : a; });
  }
  return chosen;
}

// A variant counts where it would be chosen, rightly or not, so one that is hard to predict is
// worth less. The first members are all-rounders that later ones outdo, so each must then win its
// place again.
std::vector<std::size_t> cover(const Prospects& variants, std::size_t count) {
  std::vector<std::size_t> members;
  const auto add_best = [&] {
    const std::vector<Prospect> chosen = cheapest(variants, members);
    std::pair<double, std::size_t> best;
    for (const auto& [number, own] : variants) {
      double gain = 0;
      for (std::size_t i = 0; i < chosen.size(); ++i) {
        if (own[i].cost < chosen[i].cost) gain += loss(chosen[i]) - loss(own[i]);
      }
      if (gain > best.first) best = {gain, number};
    }
    if (best.first >= least_gain) members.push_back(best.second);
    return best.first >= least_gain;
  };
  while (members.size() < count && add_best()) continue;
  for (std::size_t left = members.size(); left > 0; --left) {
    members.erase(members.begin());
    add_best();
  }
  return members;
}

}  // namespace tilesmith
