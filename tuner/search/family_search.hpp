// The guided search within one family.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "support/lists.hpp"
#include "tuner/search/candidates.hpp"
#include "tuner/search/cost_guide.hpp"
#include "tuner/search/family_budget.hpp"
#include "tuner/search/gaussian_process.hpp"
#include "tuner/search/ranking.hpp"

namespace tilesmith {

class FamilySearch {
 public:
  // `points` are all of the family's, in random order; there must be some.
  FamilySearch(const SearchSpace& space, const std::vector<std::size_t>& points,
               const SearchPrior& prior)
      : space_(&space),
        family_(space.points[points[0]].family),
        is_compiled_(prior.is_compiled),
        candidates_(space, points),
        guide_(space, points, prior),
        model_(features_of(space, points)),
        history_model_(model_) {
    std::vector<Observation> history = filtered(
        prior.history, [&](const Observation& each) { return candidates_.contains(each.point); });
    if (history.size() < least_results) return;
    for (const auto& [point, score] : ranked(std::move(history), most_results)) {
      history_.sites.push_back({&space.points[point].config});
      history_.scores.push_back(score);
    }
    for (int round = 0; round < 4; ++round) history_model_.learn(history_);
    // What mattered there is likely to matter here.
    model_ = history_model_;
  }

  std::size_t family() const { return family_; }

  FamilyProgress progress() const {
    FamilyProgress progress{results_.size() + pending_.size() - spares_, candidates_.size()};
    for (const Observation& result : results_) {
      if (result.ms) progress.best_ms = std::min(*result.ms, progress.best_ms.value_or(HUGE_VAL));
    }
    return progress;
  }

  std::vector<Ranked> ranking() const { return ranked(results_, most_results); }

  // Takes a point as proposed, unless it was proposed or observed before.
  bool claim(std::size_t point) {
    if (!candidates_.contains(point)) return false;
    candidates_.remove(point);
    pending_.push_back(point);
    return true;
  }

  // `count` is no more than are untried, and small enough to be chosen from one sample.
  std::vector<std::size_t> propose(std::size_t count, const SharedEffects& shared) {
    const auto needs_random = [&] {
      return results_.size() < least_results || results_.size() + pending_.size() < random_trials;
    };
    // The terms get about half of the trials, and the first in place of random ones. The model
    // refines what they find, and looks for what they miss.
    proposed_ += count;
    const std::size_t share = random_trials + proposed_ / 2;
    std::vector<std::size_t> points =
        guide_.propose(std::min(count, share - by_terms_), results_, pending_);
    for (const std::size_t point : points) claim(point);
    by_terms_ += points.size();
    while (points.size() < count && needs_random()) claim(points.emplace_back(draw()));
    if (points.size() == count) return points;
    const std::vector<std::size_t> candidates = candidates_.shortlist(leaders(), runners_up_);
    for (const std::size_t point : choose(candidates, count - points.size(), shared)) {
      claim(points.emplace_back(point));
    }
    return points;
  }

  // Compiled neighbours of the best results. They do not count against the family's share.
  std::vector<std::size_t> propose_compiled(std::size_t count, const SharedEffects& shared) {
    if (!is_compiled_ || !progress().best_ms) return {};
    std::vector<std::size_t> points = filtered(candidates_.near(leaders()), is_compiled_);
    if (points.size() > count && results_.size() >= least_results) {
      points = choose(points, count, shared);
    }
    points.resize(std::min(count, points.size()));
    for (const std::size_t point : points) claim(point);
    spares_ += points.size();
    return points;
  }

  void observe(const Observation& result) {
    candidates_.remove(result.point);
    std::erase(pending_, result.point);
    results_.push_back(result);
  }

 private:
  // The model takes over once this many are tried, and this many have their results.
  static constexpr std::size_t random_trials = 8;
  static constexpr std::size_t least_results = 3;

  // The model's cost is cubic in its sites, so a long search shows it only some.
  static constexpr std::size_t most_results = 256;
  static constexpr std::size_t most_pending = 64;

  // Candidates include the neighbours of the best results, and the best of the last candidates.
  static constexpr std::size_t leader_count = 4;
  static constexpr std::size_t runner_up_count = 100;

  // How many points are looked at in search of a compiled one.
  static constexpr std::size_t rival_count = 16;

  // Indices of the `count` most promising, the best first.
  static std::vector<std::size_t> most_promising(std::span<const double> promise,
                                                 std::size_t count) {
    std::vector<std::size_t> all(promise.size());
    std::iota(all.begin(), all.end(), 0);
    std::vector<std::size_t> best(std::min(count, all.size()));
    const auto rank = [&](std::size_t i) { return -promise[i]; };
    std::ranges::partial_sort_copy(all, best, {}, rank, rank);
    return best;
  }

  // The most promising, or a close rival that needs no compiling.
  static std::size_t pick(std::span<const std::size_t> candidates, std::span<const double> promise,
                          const std::function<bool(std::size_t)>& is_compiled) {
    const std::vector<std::size_t> rivals = most_promising(promise, is_compiled ? rival_count : 1);
    for (const std::size_t rival : rivals) {
      const bool close = promise[rival] >= 0.8 * promise[rivals[0]];
      if (close && is_compiled && is_compiled(candidates[rival])) return rival;
    }
    return rivals[0];
  }

  std::vector<Site> sites(std::span<const std::size_t> points, const SharedEffects& shared) {
    const bool has_history = !history_.sites.empty();
    if (has_history) recall(points);
    return transformed(points, [&](std::size_t point) {
      const Configuration& config = space_->points[point].config;
      return Site{&config, has_history ? recalled_.at(point) : shared.guess(config)};
    });
  }

  void recall(std::span<const std::size_t> points) {
    std::vector<std::size_t> unknown;
    std::vector<Site> sites;
    for (const std::size_t point : points) {
      if (recalled_.contains(point)) continue;
      unknown.push_back(point);
      sites.push_back({&space_->points[point].config});
    }
    if (unknown.empty()) return;
    const std::vector<float> scores = history_model_.predict(history_, sites);
    for (std::size_t i = 0; i < unknown.size(); ++i) recalled_[unknown[i]] = scores[i];
  }

  // One random point promises as much as another, so a compiled one is taken if it turns up soon.
  std::size_t draw() {
    std::size_t point = candidates_.draw();
    for (std::size_t tries = 1; is_compiled_ && tries < rival_count && !is_compiled_(point);
         ++tries) {
      point = candidates_.draw();
    }
    return point;
  }

  std::vector<std::size_t> leaders() const {
    std::vector<std::size_t> points = transformed(ranking(), &Ranked::point);
    points.resize(std::min(leader_count, points.size()));
    return points;
  }

  std::vector<std::size_t> choose(std::span<const std::size_t> candidates, std::size_t count,
                                  const SharedEffects& shared) {
    const std::vector<Ranked> results = ranking();
    std::vector<std::size_t> known = transformed(results, &Ranked::point);
    const auto latest = std::span(pending_).last(std::min(most_pending, pending_.size()));
    known.insert(known.end(), latest.begin(), latest.end());
    const Evidence evidence{sites(known, shared), transformed(results, &Ranked::score)};
    model_.learn(evidence);

    std::vector<std::size_t> chosen;
    model_.choose(evidence, sites(candidates, shared), count, [&](std::span<const double> promise) {
      if (chosen.empty()) {
        runners_up_ = transformed(most_promising(promise, runner_up_count),
                                  [&](std::size_t i) { return candidates[i]; });
      }
      const std::size_t taken = pick(candidates, promise, is_compiled_);
      chosen.push_back(candidates[taken]);
      return taken;
    });
    return chosen;
  }

  const SearchSpace* space_;
  std::size_t family_;
  std::function<bool(std::size_t)> is_compiled_;
  CandidatePool candidates_;
  CostGuide guide_;
  std::size_t proposed_ = 0;  // By propose().
  std::size_t by_terms_ = 0;  // Of those.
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
