// The checks of one call on the device: a problem's own, or its miniature's.
#pragma once

#include <optional>
#include <vector>

#include "tuner/measure/laboratory.hpp"

namespace tilesmith {

inline constexpr double launch_noise_ms = 0.3;  // The most that launching adds to a check's time.
inline constexpr double long_call_ms = 2;       // From here on, calls are what a trial costs.
inline constexpr double dear_call_ms = 500;     // And from here on, each one must earn its place.

struct Measurement {
  Verdict verdict;  // Its time is the samples' median.
  std::vector<double> samples;
};

// How many calls one sample takes of a contender that needs `ms` for each.
Integer calls_per_sample(double ms);

// What a contender is measured against.
struct Standard {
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
  Standard shrunk(double factor) const;
};

class Course {
 public:
  Course(Laboratory& laboratory, std::vector<Scenario> scenarios)
      : laboratory_(&laboratory), scenarios_(std::move(scenarios)) {}

  const std::vector<Scenario>& scenarios() const { return scenarios_; }
  const Scenario& timed() const { return scenarios_[0]; }

  // Computes the references now, and not on first use, when a search's budget would pay for them.
  void prepare() const;

  // Why the contender's plan declines the scenario. Empty if it does not.
  std::string refusal(const Contender& contender, const Scenario& scenario) const;

  Verdict check(const Contender& contender, const Scenario& scenario, const CheckOptions& options,
                Seconds limit) const;
  Verdict sample(const Contender& contender, Integer calls, bool inspect, Seconds limit) const;

  // Checks a contender, and times it for as long as it might be the best.
  Measurement screen(const Contender& contender, const Standard& standard);

  // Each check many times, under every condition. `ms` is the contender's time.
  Verdict audit(const Contender& contender, double ms, bool identical_bits, Seconds limit) const;

  // The first check twice and the others once, with the conditions shared out among those runs.
  Verdict audit_briefly(const Contender& contender, bool identical_bits, Seconds limit) const;

 private:
  struct Pacer {
    Contender contender;
    double ms = 0;
  };

  void prepare(const Scenario& scenario) const;
  Verdict repeat(const Contender& contender, const Scenario& scenario, Integer first_run,
                 Integer runs, bool identical_bits, Seconds limit) const;
  const Scenario& second_opinion() const;
  Verdict check_all(const Contender& contender, const Standard& standard) const;
  Measurement time(const Contender& contender, double ms, const Standard& standard);
  Verdict audit_at_once(const Contender& contender, double ms, Seconds limit) const;
  double paced(double ms, Seconds limit);
  bool is_clear_loser(double ms, const Standard& standard) const;

  Laboratory* laboratory_;
  std::vector<Scenario> scenarios_;  // One for each check.
  mutable std::optional<Scenario> second_opinion_;
  std::optional<Pacer> pacer_;
  double pace_ = 1;  // The latest factor from a time to what it would have been at the first pace.
};

}  // namespace tilesmith
