// The checks of one call on the device: a problem's own, or its proxy problem's.
#pragma once

#include <optional>
#include <vector>

#include "tuner/measure/device_session.hpp"

namespace tilesmith {

inline constexpr double launch_noise_ms = 0.3;    // The most that launching adds to a check's time.
inline constexpr double long_call_ms = 2;         // From here on, calls are what a trial costs.
inline constexpr double expensive_call_ms = 500;  // And from here on, each one must earn its place.

struct Measurement {
  Verdict verdict;  // Its time is the samples' median.
  std::vector<double> samples;
};

// How many calls one sample takes of a runnable that needs `ms` for each.
Integer calls_per_sample(double ms);

// What a runnable is measured against.
struct TimeBounds {
  std::optional<double> best_ms;
  double floor_ms = 0;
  std::optional<Seconds> timeout;  // The user's.

  // For one call.
  Seconds limit() const;

  // Whether `ms` is more than `factor` times the best, by more than `margin_ms`.
  bool is_behind(double ms, double factor, double margin_ms) const {
    return best_ms && ms > factor * *best_ms + margin_ms;
  }

  // For a call with less arithmetic, by `factor`.
  TimeBounds shrunk(double factor) const;
};

class CheckSuite {
 public:
  CheckSuite(DeviceSession& session, std::vector<Scenario> scenarios)
      : session_(&session), scenarios_(std::move(scenarios)) {}

  const std::vector<Scenario>& scenarios() const { return scenarios_; }
  const Scenario& timed() const { return scenarios_[0]; }

  // Computes the references now, and not on first use, when a search's budget would pay for them.
  void prepare() const;

  // Why the runnable's plan declines the scenario. Empty if it does not.
  std::string refusal(const Runnable& runnable, const Scenario& scenario) const;

  Verdict check(const Runnable& runnable, const Scenario& scenario, const CheckOptions& options,
                Seconds limit) const;
  Verdict sample(const Runnable& runnable, Integer calls, bool inspect, Seconds limit) const;

  // Checks a runnable, and times it for as long as it might be the best.
  Measurement screen(const Runnable& runnable, const TimeBounds& bounds);

  // Each check many times, under every condition. `ms` is the runnable's time.
  Verdict audit(const Runnable& runnable, double ms, bool identical_bits, Seconds limit) const;

  // The first check twice and the others once, with the conditions shared out among those runs.
  Verdict audit_briefly(const Runnable& runnable, bool identical_bits, Seconds limit) const;

 private:
  struct ControlKernel {
    Runnable runnable;
    double ms = 0;
  };

  void prepare(const Scenario& scenario) const;
  Verdict repeat(const Runnable& runnable, const Scenario& scenario, Integer first_run,
                 Integer runs, bool identical_bits, Seconds limit) const;
  const Scenario& second_opinion() const;
  Verdict check_all(const Runnable& runnable, const TimeBounds& bounds) const;
  Measurement time(const Runnable& runnable, double ms, const TimeBounds& bounds);
  Verdict audit_at_once(const Runnable& runnable, double ms, Seconds limit) const;
  double speed_corrected(double ms, Seconds limit);
  bool is_clear_loser(double ms, const TimeBounds& bounds) const;

  DeviceSession* session_;
  std::vector<Scenario> scenarios_;  // One for each check.
  mutable std::optional<Scenario> second_opinion_;
  std::optional<ControlKernel> control_;
  double speed_factor_ =
      1;  // The latest factor from a time to what it would have been at the card's first speed.
};

}  // namespace tilesmith
