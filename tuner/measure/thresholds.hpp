// The numbers that screening, racing and auditing go by. docs/measurement.md describes the method.
#pragma once

#include <cstddef>

#include "runtime/value.hpp"
#include "support/child_process.hpp"

namespace tilesmith {

// As many calls as take `ms` together, but no more than `most`.
struct Batch {
  double ms = 0;
  runtime::Integer most = 0;
};

// More than `factor` times the best time, by more than `ms`.
struct Margin {
  double factor = 1;
  double ms = 0;
};

struct Rounds {
  int least = 0;
  int most = 0;
  double enough_ms = 0;  // Past `least`, stop once the samples add up to this.
};

struct FinalEffort {
  std::size_t finalists = 0;
  Rounds race;
  Rounds fresh_samples;
};

// The lengths of calls.
inline constexpr double heavy_call_ms = 0.25;     // From here on, no rest precedes a timed call.
inline constexpr double launch_noise_ms = 0.3;    // The most that launching adds to a check's time.
inline constexpr double long_call_ms = 2;         // From here on, calls are what a trial costs.
inline constexpr double expensive_call_ms = 500;  // And from here on, each one must earn its place.
inline constexpr double frugal_call_ms = 50;      // The same, if `screening` has asked for thrift.

// Samples.
inline constexpr Batch short_sample{0.2, 8};  // It sorts out most losers.
inline constexpr Batch full_sample{1, 256};   // The two events cost a fraction of a percent of it.
inline constexpr double event_noise_ms = 0.005;      // The most that they add to a sample.
inline constexpr std::size_t screening_samples = 3;  // The fewest whose median ignores an outlier.

// When screening gives up on a variant. The better it has been timed, the less it may be behind.
inline constexpr Margin skips_checks{2, 20};  // Should it reach the final, the audit makes them up.
inline constexpr Margin lost_by_check{1.5, launch_noise_ms};
inline constexpr Margin lost_by_long_check{1.3, launch_noise_ms};
inline constexpr double lost_by_short_sample = 1.3;
inline constexpr Margin lost_by_full_sample{1.1};
inline constexpr Margin lost_by_long_sample{1};
inline constexpr Margin lost_on_guessed_proxy{3, launch_noise_ms};  // Its sizes may favour others.

// A variant that takes more than this many times as long back to back as after a writer is ranked
// by its time back to back, divided by this.
inline constexpr double back_to_back_slack = 1.05;

// A first call may be slow for reasons of its own. One that took this many times the next was.
inline constexpr double slow_start = 2;

// A time under this share of the floor is too good to believe without a check on fresh inputs.
inline constexpr double suspicious_share_of_floor = 0.7;

// Drift. A card slows by up to 15% at its power limit, so a sample that strays further was
// disturbed.
inline constexpr double widest_drift = 1.25;
// The control kernel must load the card as the leaders do, but each change of it adds its noise for
// good. So it gives way only to a variant with this share of its time.
inline constexpr double control_replaced_at = 0.9;
inline constexpr Seconds longest_rest{0.2};

// A guessed proxy problem.
inline constexpr double proxy_saving = 16;                   // In arithmetic.
inline constexpr runtime::Integer proxy_least_halved = 512;  // Below 256, a tile may no longer fit.

// The time limit for one call. A right answer can be very slow, and a hang costs only its limit.
inline constexpr Seconds least_default_timeout{2};
inline constexpr double timeout_over_best = 50;
inline constexpr double timeout_over_floor = 2000;

// The final race. Six samples are the fewest that give a 95% interval.
inline constexpr double finalist_spread = 1.2;  // Screening times drift by up to 15% on a hot card.
inline constexpr std::size_t most_with_one_binary = 2;  // Such finalists often hardly differ.
inline constexpr FinalEffort usual_final{10, {6, 30, 400}, {7, 21, 100}};
inline constexpr FinalEffort expensive_final{4, {2, 30, 400}, {3, 21, 100}};

// The winner's audit: calls back to back, and then runs of each check.
inline constexpr Batch audit_stream{50, 64};
inline constexpr Batch audit_runs{50, 20};

// An invariant winner's audit runs a batch of each size in its range, up to so many.
inline constexpr Seconds sweep_time{10};
inline constexpr runtime::Integer most_swept_sizes = 8192;
inline constexpr runtime::Integer least_swept_sizes = 64;
inline constexpr runtime::Integer most_fingerprint_calls = 128;
inline constexpr double least_probe_call_ms = 0.05;  // Each is filled and read back by itself.

}  // namespace tilesmith
