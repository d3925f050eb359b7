// The decisions of a race for energy, as functions of numbers alone. See docs/energy.md.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tuner/measure/policy.hpp"

namespace tilesmith {

// So long that the eviction and the launch between two batches hardly change the mean power.
inline constexpr Batch metered_batch{20, 1024};

// A window's length is known to about 4 ms, which is under 1% of a full one.
inline constexpr double brief_window_ms = 200;
inline constexpr double full_window_ms = 600;

inline constexpr std::size_t least_surveyed = 10;
inline constexpr std::size_t trials_for_each_surveyed = 10;
inline constexpr double widest_power_ratio = 4;  // Between two variants. Even an idle card draws.

// The final race, among those whose brief sample was within a factor of the best.
inline constexpr std::size_t energy_finalists = 3;
inline constexpr double energy_finalist_spread = 1.08;
inline constexpr Rounds energy_race_rounds{2, 2};
inline constexpr Rounds reported_energy_rounds{3, 3};

// Energies within these factors are taken for equal, so that noise does not cost time.
inline constexpr double brief_energy_tie = 1.03;
inline constexpr double full_energy_tie = 1.01;

// Indices, the thriftiest first. Of those within `tie` of the least energy, the fastest leads.
std::vector<std::size_t> thriftiest_first(const std::vector<Sample>& samples, double tie);

// Chooses which of the variants that have a time get their energy measured, which takes far longer.
// A variant is expected to draw the power of the most similar one that has been metered, or less
// the more it differs. So a slower variant of another kind gets its turn before a copy of the best.
class EnergySurvey {
 public:
  // From 0 for equal variants to 1 for those with nothing in common.
  using Distance = std::function<double(std::size_t, std::size_t)>;

  EnergySurvey(const std::vector<double>& times, Distance distance);

  // Each comes once, and the fastest first. Nothing once the rest are too slow to win.
  std::optional<std::size_t> next();

  void observe(std::size_t index, double joules);

 private:
  struct Entry {
    double ms = 0;
    bool is_taken = false;
    double distance = INFINITY;  // To the nearest that was metered.
    double power = 1;            // That one's.
  };

  std::vector<Entry> entries_;
  Distance distance_;
  double slowest_ms_ = INFINITY;
};

}  // namespace tilesmith
