// A runnable's samples, and the decisions of screening as functions of times alone.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "support/lists.hpp"
#include "tuner/measure/statistics.hpp"
#include "tuner/measure/thresholds.hpp"
#include "tuner/worker/protocol.hpp"

namespace tilesmith {

// What has been learnt of one runnable.
struct Measurement {
  Verdict verdict;  // The latest. Nothing follows a failure.
  std::vector<Sample> samples;

  bool ok() const { return verdict.ok(); }

  void add(Verdict latest) {
    verdict = std::move(latest);
    if (ok()) samples.push_back(verdict.sample);
  }

  // There must be a sample.
  Estimate time() const { return estimate(transformed(samples, &Sample::ms)); }
  Estimate energy() const { return estimate(transformed(samples, &Sample::joules)); }
  Sample medians() const { return {time().median, energy().median}; }
};

// How many calls a batch has of a runnable that needs `ms` for each.
inline Integer calls_in(const Batch& batch, double ms) {
  return static_cast<Integer>(
      std::clamp(std::ceil(batch.ms / std::max(ms, 1e-6)), 1.0, as_real(batch.most)));
}

inline Integer calls_per_sample(double ms) { return calls_in(full_sample, ms); }

// What a time after a writer is multiplied by, to rank it. Programs make calls in both ways.
inline double back_to_back_penalty(double after_writer_ms, double back_to_back_ms) {
  return std::max(1.0, back_to_back_ms / (back_to_back_slack * after_writer_ms));
}

// What a runnable is measured against.
struct TimeBounds {
  std::optional<double> best_ms;
  double floor_ms = 0;
  std::optional<Seconds> timeout;  // The user's.

  // For one call.
  Seconds limit() const {
    const double ms = best_ms ? timeout_over_best * *best_ms : timeout_over_floor * floor_ms;
    return timeout.value_or(std::max(least_default_timeout, Seconds(ms / 1000)));
  }

  // For a call with less arithmetic, by `factor`.
  TimeBounds shrunk(double factor) const {
    return {best_ms ? std::optional(*best_ms / factor) : std::nullopt, floor_ms / factor, timeout};
  }

  bool is_behind(double ms, const Margin& margin) const {
    return best_ms && ms > margin.factor * *best_ms + margin.ms;
  }

  bool is_lost_by_check(double ms) const {
    return is_behind(ms, ms >= long_call_ms ? lost_by_long_check : lost_by_check);
  }

  bool is_lost_by_short_sample(double ms, Integer calls) const {
    return is_behind(ms, {lost_by_short_sample, event_noise_ms / as_real(calls)});
  }

  // After one full sample or more, of a runnable whose check took `check_ms`.
  bool wants_sample(const std::vector<Sample>& samples, double check_ms) const {
    return check_ms < expensive_call_ms && samples.size() < screening_samples &&
           !is_behind(std::ranges::min(samples, {}, &Sample::ms).ms,
                      check_ms >= long_call_ms ? lost_by_long_sample : lost_by_full_sample);
  }

  bool is_suspicious(double ms) const { return ms < suspicious_share_of_floor * floor_ms; }
};

// A card under load slows by more than good variants differ. So each sample that could matter is
// followed by one of a control kernel, and scaled by how far that has strayed from its first time.
class DriftCorrection {
 public:
  // What a time would have been at the card's first speed.
  double corrected(double ms) const { return ms * factor_; }

  // Returns false if the control kernel's sample was disturbed, and is better taken again.
  bool observe(double first_ms, double latest_ms) {
    const double factor = first_ms / latest_ms;
    factor_ = std::clamp(factor, 1 / widest_drift, widest_drift);
    return factor_ == factor;
  }

 private:
  double factor_ = 1;
};

}  // namespace tilesmith
