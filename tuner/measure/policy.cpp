#include "tuner/measure/policy.hpp"

#include <algorithm>
#include <cmath>

namespace tilesmith {

Integer calls_in(const Batch& batch, double ms) {
  return static_cast<Integer>(
      std::clamp(std::ceil(batch.ms / std::max(ms, 1e-6)), 1.0, as_real(batch.most)));
}

Seconds TimeBounds::limit() const {
  const double ms = best_ms ? timeout_over_best * *best_ms : timeout_over_floor * floor_ms;
  return timeout.value_or(std::max(least_default_timeout, Seconds(ms / 1000)));
}

TimeBounds TimeBounds::shrunk(double factor) const {
  return {best_ms ? std::optional(*best_ms / factor) : std::nullopt, floor_ms / factor, timeout};
}

bool TimeBounds::wants_sample(const std::vector<Sample>& samples, double check_ms) const {
  return check_ms < expensive_call_ms && samples.size() < screening_samples &&
         !is_behind(std::ranges::min(samples, {}, &Sample::ms).ms,
                    check_ms >= long_call_ms ? lost_by_long_sample : lost_by_full_sample);
}

bool DriftCorrection::observe(double first_ms, double latest_ms) {
  const double factor = first_ms / latest_ms;
  factor_ = std::clamp(factor, 1 / widest_drift, widest_drift);
  return factor_ == factor;
}

}  // namespace tilesmith
