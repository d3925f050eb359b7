// The energy of a call, from a counter that moves in steps while the call is repeated.
//
// Two readings at arbitrary moments are each up to a step old. So a window runs from one step to
// another, and gives the mean power between them. It opens and closes at the last step before a
// batch ends, and so holds whole calls even if those are long and their power varies.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "db/records.hpp"
#include "support/error.hpp"

namespace tilesmith {

// Times count from the start of the first batch.
struct CounterReading {
  double began_ms = 0;
  double joules = 0;
  double ended_ms = 0;
};

class PowerWindow {
 public:
  // The first half of that again is left out, while the card's clocks adapt to the load.
  explicit PowerWindow(double least_ms) : least_ms_(least_ms) {}

  // Throws JobError if the counter is of no use.
  void add_reading(const CounterReading& reading) {
    if (previous_ && reading.joules < previous_->joules) {
      throw JobError("the card's energy counter has run backwards");
    }
    if (previous_ && reading.joules > previous_->joules) {
      const double slack_ms = (reading.ended_ms - previous_->began_ms) / 2;
      latest_ = {reading.ended_ms - slack_ms, slack_ms, reading.joules};
    } else if (reading.began_ms - latest_.ms > longest_standstill_ms) {
      throw JobError("the card's energy counter does not move");
    }
    previous_ = reading;
  }

  // After each batch, with the time of one of its calls. Returns the result once there is one.
  std::optional<db::Sample> add_batch(double call_ms) {
    if (!first_) {
      if (latest_.ms >= least_ms_ / 2) first_ = latest_;
      return std::nullopt;
    }
    sum_ms_ += call_ms;
    ++batches_;
    const double length_ms = latest_.ms - first_->ms;
    const double error_ms = std::hypot(first_->slack_ms, latest_.slack_ms) / 2;
    const double stretch = std::clamp(error_ms / usual_error_ms, 1.0, most_stretch);
    // A window that is a hair short must not wait for a whole step more.
    if (length_ms < 0.95 * stretch * least_ms_) return std::nullopt;
    const double ms = sum_ms_ / batches_;
    return db::Sample{ms, (latest_.joules - first_->joules) * ms / length_ms};
  }

 private:
  struct Step {
    double ms = 0;
    double slack_ms = 0;  // It came at most this much sooner or later.
    double joules = 0;
  };

  // Where slow readings leave a window's length less certain than this, it grows in proportion.
  static constexpr double usual_error_ms = 4;
  static constexpr double most_stretch = 5;
  static constexpr double longest_standstill_ms = 2000;

  double least_ms_;
  std::optional<CounterReading> previous_;
  Step latest_;
  std::optional<Step> first_;
  double sum_ms_ = 0;
  int batches_ = 0;
};

}  // namespace tilesmith
