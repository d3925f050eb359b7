// The default strategy: hints first, then a model for each family, with most of the trials going to
// the families that may still win.
#include <algorithm>
#include <cmath>
#include <deque>
#include <random>

#include "support/lists.hpp"
#include "tuner/search/family_search.hpp"

namespace tilesmith {
namespace {

constexpr std::size_t initial_point_count = 8;
constexpr std::size_t largest_batch = 32;  // A larger one is chosen from several samples.

// The first hints, and in the places that they leave the history's best. Those must differ in two
// parameters or more, since a search ends with many near copies of its winner.
std::deque<std::size_t> initial_points(const SearchSpace& space, const SearchPrior& prior) {
  std::deque<std::size_t> points(prior.hints.begin(), prior.hints.end());
  points.resize(std::min(points.size(), initial_point_count));
  for (const Ranked& each : ranked(filtered(prior.history, &Observation::ms))) {
    if (points.size() == initial_point_count) break;
    const auto is_alike = [&](std::size_t other) {
      const SearchSpace::Point& a = space.points[each.point];
      const SearchSpace::Point& b = space.points[other];
      return a.family == b.family && differing_parameters(a.config, b.config) < 2;
    };
    if (std::ranges::none_of(points, is_alike)) points.push_back(each.point);
  }
  return points;
}

class Guided final : public Strategy {
 public:
  Guided(const SearchSpace& space, const SearchPrior& prior)
      : space_(&space), initial_points_(initial_points(space, prior)) {
    std::vector<std::size_t> order = listed_order(space);
    std::ranges::shuffle(order, std::mt19937_64(prior.seed));
    std::vector<std::vector<std::size_t>> by_family(space.families.size());
    for (const std::size_t point : order) by_family[space.points[point].family].push_back(point);
    for (const std::vector<std::size_t>& points : by_family) {
      if (!points.empty()) searches_.emplace_back(space, points, prior);
    }
  }

  std::vector<std::size_t> propose(std::size_t count) override {
    std::vector<std::size_t> points;
    for (; points.size() < count && !initial_points_.empty(); initial_points_.pop_front()) {
      const std::size_t point = initial_points_.front();
      if (search_of(point).claim(point)) points.push_back(point);
    }
    while (points.size() < count) {
      const auto batch = propose_batch(std::min(count - points.size(), largest_batch));
      if (batch.empty()) break;
      append(points, batch);
    }
    return points;
  }

  std::vector<std::size_t> propose_compiled(std::size_t count) override {
    FamilySearch& leader = *std::ranges::min_element(searches_, {}, [](const FamilySearch& each) {
      return each.progress().best_ms.value_or(HUGE_VAL);
    });
    const auto rankings = transformed(searches_, &FamilySearch::ranking);
    return leader.propose_compiled(count, SharedEffects(*space_, leader.family(), rankings));
  }

  void observe(std::size_t point, std::optional<double> ms) override {
    search_of(point).observe({point, ms});
  }

 private:
  FamilySearch& search_of(std::size_t point) {
    return *std::ranges::find(searches_, space_->points[point].family, &FamilySearch::family);
  }

  std::vector<std::size_t> propose_batch(std::size_t count) {
    std::vector<FamilyProgress> progress = transformed(searches_, &FamilySearch::progress);
    const auto rankings = transformed(searches_, &FamilySearch::ranking);
    std::vector<std::size_t> turns;
    while (turns.size() < count) {
      const std::optional<std::size_t> next = next_family(progress);
      if (!next) break;
      turns.push_back(*next);
      ++progress[*next].tried;
      --progress[*next].untried;
    }
    // Points keep their families' turns, since a budget may end in the middle of a batch.
    std::vector<std::size_t> points(turns.size());
    for (std::size_t i = 0; i < searches_.size(); ++i) {
      const std::size_t share = std::ranges::count(turns, i);
      if (share == 0) continue;
      const SharedEffects shared(*space_, searches_[i].family(), rankings);
      const std::vector<std::size_t> proposed = searches_[i].propose(share, shared);
      auto next = proposed.begin();
      for (std::size_t turn = 0; turn < turns.size(); ++turn) {
        if (turns[turn] == i) points[turn] = *next++;
      }
    }
    return points;
  }

  const SearchSpace* space_;
  std::vector<FamilySearch> searches_;  // Of the families that have points.
  std::deque<std::size_t> initial_points_;
};

}  // namespace

std::unique_ptr<Strategy> guided_strategy(const SearchSpace& space, const SearchPrior& prior) {
  return std::make_unique<Guided>(space, prior);
}

}  // namespace tilesmith
