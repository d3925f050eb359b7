// The method of docs/measurement.md, for one problem: what is checked, and how it is timed.
#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "tuner/measure/laboratory.hpp"

namespace tilesmith {

struct Measurement {
  Verdict verdict;  // Its time is the samples' median.
  std::vector<double> samples;
};

// How many calls one sample takes of a contender that needs `ms` for each.
Integer calls_per_sample(double ms);

class Examiner {
 public:
  // Computes the references, and measures the floor.
  Examiner(Laboratory& laboratory, const Operation& operation, Scope problem);

  // The larger of the times to read the problem's bytes, and to do its arithmetic at peak rate.
  double floor_ms() const { return floor_ms_; }
  double flops() const { return operation_.flops.real(problem_); }
  double bytes() const { return operation_.bytes.real(problem_); }

  // The best time so far. Screening and timeouts are relative to it.
  std::optional<double> best_ms() const { return best_ms_; }
  void note_time(double ms) { best_ms_ = std::min(ms, best_ms_.value_or(ms)); }

  // Checks a contender on the problem, and times it for as long as it might be the best.
  Measurement screen(const Contender& contender);

  // The same, unless a miniature of a long problem shows the contender to be hopeless.
  Measurement probe_and_screen(const Contender& contender);

  // Everything that a winner must pass. `ms` is its time.
  Verdict audit(const Contender& contender, double ms, bool identical_bits);

  // The same for a kernel that would serve this problem without having won it.
  Verdict audit_stand_in(const Contender& contender, bool identical_bits);

  // The same for a general variant, which must also admit every awkward call.
  Verdict audit_general(const Contender& contender, bool identical_bits);

  // One run on the inputs that are timed.
  Verdict check(const Contender& contender);

  Verdict sample(const Contender& contender, Integer calls, bool inspect = false);

  // The vendor library's default, then its other algorithms, each with its name.
  Named<Contender> baselines();

 private:
  struct Pacer {
    Contender contender;
    double ms = 0;
  };

  // With the times, there and on the problem, of the fastest variant that has run on both.
  struct Miniature {
    Scenario scenario;
    double small_ms = INFINITY;
    double full_ms = INFINITY;
  };

  void prepare(const Scenario& scenario);
  Verdict sample(const Contender& contender, const SampleOptions& options, Seconds limit);
  Verdict check(const Contender& contender, const Scenario& scenario, const CheckOptions& options);
  std::string refusal(const Contender& contender, const Scenario& scenario) const;
  Seconds default_limit(std::optional<double> best_ms) const;
  Seconds time_limit() const;
  double trusted_time(const Contender& contender, const char* what);
  double measure_floor();
  double paced(double ms);
  void shrink();

  Laboratory& laboratory_;
  const Operation& operation_;
  Scope problem_;
  std::vector<Scenario> scenarios_;  // One for each check. The first is the one that is timed.
  std::vector<Scenario> awkward_;
  std::optional<Scenario> second_opinion_;
  std::optional<Miniature> miniature_;
  double floor_ms_ = 0;
  std::optional<double> best_ms_;
  Seconds least_limit_{0};
  std::optional<Pacer> pacer_;
  double pace_ = 1;  // The latest factor from a time to what it would have been at the first pace.
};

}  // namespace tilesmith
