#include "tuner/search/cost_guide.hpp"

#include <algorithm>
#include <cmath>

#include "support/lists.hpp"

namespace tilesmith {
namespace {

constexpr std::size_t most_rated = 20'000;
constexpr std::size_t least_timed = 3;
constexpr double guide_stiffness = 0.02;
constexpr double reach = 1.2;            // Over the least cost: as far as costs are often wrong.
constexpr double least_distance = 0.03;  // Between terms, as a share of the least cost.

// The terms ignore many parameters. For each that differs from the leader's, a cost counts as this
// much higher, so that those stay as they are.
constexpr double change_penalty = 0.002;

bool are_near(const Weights& weights, std::span<const float> a, std::span<const float> b,
              double limit) {
  for (std::size_t j = 0; j < weights.size() && limit > 0; ++j) {
    limit -= weights[j] * std::abs(a[j] - b[j]);
  }
  return limit > 0;
}

}  // namespace

CostGuide::CostGuide(const SearchSpace& space, std::span<const std::size_t> points,
                     const SearchPrior& prior)
    : space_(&space),
      points_(points.begin(), points.begin() + std::min(points.size(), most_rated)),
      terms_of_(prior.terms_of) {
  if (!prior.weights.empty()) prior_ = prior.weights.at(space.points[points[0]].family);
}

const std::vector<float>& CostGuide::terms(std::size_t point) {
  const auto [found, is_new] = terms_.try_emplace(point);
  if (is_new) found->second = terms_of_(point);
  return found->second;
}

Weights CostGuide::fit(const std::vector<Observation>& fastest_first) {
  if (fastest_first.size() < least_timed) return prior_;
  const std::vector<TimedTerms> times = transformed(fastest_first, [&](const Observation& each) {
    return TimedTerms{terms(each.point), each.ms.value(), fastest_first[0].ms.value()};
  });
  Weights start = even_weights(times);
  for (std::size_t j = 0; j < prior_.size(); ++j) {
    if (prior_[j] > 0) start[j] = prior_[j];
  }
  return fit_weights(times, start, guide_stiffness);
}

std::vector<std::size_t> CostGuide::propose(std::size_t count,
                                            const std::vector<Observation>& results,
                                            std::span<const std::size_t> pending) {
  if (!terms_of_ || count == 0 || terms(points_[0]).empty()) return {};
  std::vector<Observation> timed = filtered(results, [&](const Observation& each) {
    return each.ms > 0 && std::isfinite(terms(each.point)[0]);
  });
  std::ranges::sort(timed, {}, &Observation::ms);
  const Weights weights = fit(timed);
  if (weights.empty()) return {};

  std::vector<std::pair<double, std::size_t>> costs = transformed(points_, [&](std::size_t point) {
    const auto changes = timed.empty()
                             ? 0
                             : differing_parameters(space_->points[point].config,
                                                    space_->points[timed[0].point].config);
    const double penalty = 1 + change_penalty * static_cast<double>(changes);
    return std::pair(weighted_cost(weights, terms(point)) * penalty, point);
  });
  std::erase_if(costs, [](const auto& each) { return !std::isfinite(each.first); });
  std::ranges::sort(costs);
  std::vector<std::span<const float>> known;
  for (const Observation& result : results) known.emplace_back(terms(result.point));
  for (const std::size_t point : pending) known.emplace_back(terms(point));
  std::vector<std::size_t> chosen;
  for (const auto& [cost, point] : costs) {
    const double least = costs[0].first;
    if (cost > reach * least) break;
    const std::span<const float> own = terms(point);
    const auto is_near = [&](std::span<const float> other) {
      return are_near(weights, own, other, least_distance * least);
    };
    if (std::ranges::any_of(known, is_near)) continue;
    known.push_back(own);
    chosen.push_back(point);
    if (chosen.size() == count) break;
  }
  return chosen;
}

}  // namespace tilesmith
