// What a search tries next: a problem's space, and a strategy that knows the results so far.
#pragma once

#include "tuner/campaign/binaries.hpp"
#include "tuner/campaign/warm_start.hpp"

namespace tilesmith {

// One other thread may be in propose() while this one adds results.
class Proposer {
 public:
  // Throws JobError if no family has a variant for the problem.
  explicit Proposer(const ProblemRun& problem_run);

  // What earlier runs of this search found: one trial for each variant.
  std::vector<PastTrial> resumed_trials() const;

  // Nothing for a variant that failed. The strategy learns of it in the next update().
  void add_result(const Variant& variant, std::optional<double> ms) {
    results_.emplace_back(variant, ms);
  }
  void update();

  // Must come before the first proposal. It renumbers the points, so nothing may be pending.
  void restart();
  bool is_restart_due() const { return results_.size() >= next_growth_; }

  // Returns whether a sample that was used up has gained variants.
  bool grow();

  // Starts the builds.
  std::vector<PendingBuild> propose(std::size_t count, bool only_compiled = false);

  bool is_guided() const;
  std::vector<Screened> fastest_first() const;

 private:
  const ProblemRun& problem_run_;
  const Campaign& campaign_;
  Binaries binaries_;
  WarmStart past_;
  SearchSpace space_;
  std::unique_ptr<Strategy> strategy_;
  std::vector<std::pair<Variant, std::optional<double>>> results_;
  std::size_t told_ = 0;  // How many of those the strategy knows.
  std::size_t next_growth_ = SIZE_MAX;
};

}  // namespace tilesmith
