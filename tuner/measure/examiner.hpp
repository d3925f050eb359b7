// The method of docs/measurement.md, for one problem: what is checked, and how it is timed.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "tuner/measure/coverage.hpp"
#include "tuner/measure/miniature.hpp"

namespace tilesmith {

class Examiner {
 public:
  // Measures the floor, and computes the references that a search needs.
  Examiner(Laboratory& laboratory, const Operation& operation, Scope problem);

  // The larger of the times to read the problem's bytes, and to do its arithmetic at peak rate.
  double floor_ms() const { return standard_.floor_ms; }
  double flops() const { return operation_.flops.real(problem_); }
  double bytes() const { return operation_.bytes.real(problem_); }

  // The best time so far. Screening and timeouts are relative to it.
  std::optional<double> best_ms() const { return standard_.best_ms; }
  void note_time(double ms) { standard_.best_ms = std::min(ms, best_ms().value_or(ms)); }

  // Checks a contender on the problem, and times it for as long as it might be the best.
  Measurement screen(const Contender& contender);

  // The same for a search, which leaves to the miniature what that can decide.
  Measurement try_out(const Contender& contender);

  // Whether a search's variants may not have run on the problem itself.
  bool ranks_on_miniature() const { return miniature_ && miniature_->ranks(); }

  // Whether calls that take `ms` are to be made as seldom as will do.
  bool is_dear(double ms) const;

  // Everything that a winner must pass. `ms` is its time.
  Verdict audit(const Contender& contender, double ms, bool identical_bits);

  // The same for a kernel that would serve this problem without having won it.
  Verdict audit_stand_in(const Contender& contender, bool identical_bits);

  // The same for a general variant, which must also admit every listed awkward call.
  Verdict audit_general(const Contender& contender, bool identical_bits);

  // The plan of a contender that has passed its audit, guarded against the kinds of call that could
  // not be checked. That is the one to ship.
  const std::string& guarded_plan(const Contender& contender) const {
    return guarded_plans_.at(contender.id);
  }

  // One run on the inputs that are timed.
  Verdict check(const Contender& contender);

  Verdict sample(const Contender& contender, Integer calls, bool inspect = false);

  // The same, for a time that will be reported. A short call's must not depend on how hot the
  // calls before it have made the card.
  Verdict sample_to_report(const Contender& contender, Integer calls, bool inspect = false);

  [[nodiscard]] Turn take_turn() { return laboratory_.take_turn(); }

  // The vendor library's default, then its other algorithms, each with its name.
  Named<Contender> baselines();

 private:
  Course stage();
  Seconds time_limit() const { return std::max(least_limit_, standard_.limit()); }
  double trusted_time(const Contender& contender, const char* what);
  double measure_floor();

  Laboratory& laboratory_;
  const Operation& operation_;
  Scope problem_;
  std::vector<Scenario> awkward_;
  std::optional<Coverage> coverage_;
  std::map<std::uint64_t, std::string> guarded_plans_;  // By contender.
  Course course_;
  std::optional<Miniature> miniature_;
  Standard standard_;
  Seconds least_limit_{0};
};

}  // namespace tilesmith
