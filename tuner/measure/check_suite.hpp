// The checks of one call on the device: a problem's own, or its proxy problem's.
#pragma once

#include <optional>
#include <vector>

#include "tuner/measure/device_session.hpp"
#include "tuner/measure/policy.hpp"

namespace tilesmith {

class CheckSuite {
 public:
  CheckSuite(DeviceSession& session, std::vector<Scenario> scenarios)
      : session_(&session), scenarios_(std::move(scenarios)) {}

  const std::vector<Scenario>& scenarios() const { return scenarios_; }
  const Scenario& timed() const { return scenarios_[0]; }

  // Computes the references now, and not on first use, when a search's budget would pay for them.
  void prepare() const;

  // Why the runnable's plan declines one of the scenarios. Empty if it admits them all.
  std::string refusal(const Runnable& runnable, const std::vector<Scenario>& scenarios) const;

  // For awkward calls, listed or guessed: each of those that `plan` admits, once.
  Verdict check_admitted(const Runnable& runnable, const Node& plan,
                         const std::vector<Scenario>& scenarios, Seconds limit) const;

  Verdict check(const Runnable& runnable, const Scenario& scenario, const CheckOptions& options,
                Seconds limit) const;
  Verdict sample(const Runnable& runnable, Integer calls, bool inspect, Seconds limit,
                 std::optional<Timing> timing = {}) const;

  // Scales the samples, which are of the session's mode, by back_to_back_penalty().
  Measurement for_ranking(Measurement measured, const Runnable& runnable, Integer calls,
                          Seconds limit) const;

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

  Verdict repeat(const Runnable& runnable, const Scenario& scenario, Integer first_run,
                 Integer runs, bool identical_bits, Seconds limit) const;
  const Scenario& second_opinion() const;
  Verdict check_all(const Runnable& runnable, const TimeBounds& bounds) const;
  Measurement time(const Runnable& runnable, double ms, const TimeBounds& bounds);
  void observe_drift(Seconds limit);

  DeviceSession* session_;
  std::vector<Scenario> scenarios_;  // One for each check.
  mutable std::optional<Scenario> second_opinion_;
  std::optional<ControlKernel> control_;
  DriftCorrection drift_;
};

}  // namespace tilesmith
