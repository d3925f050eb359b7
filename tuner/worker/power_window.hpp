// The energy of a call, from a counter that moves in steps while the call is repeated.
//
// Two readings at arbitrary moments are each up to a step old, so a window runs from one step to
// another. Only frequent readings show when a step comes, but on some cards each reading makes the
// counter lose some 10 ms of energy. So there are none inside the window: it opens at a step that
// they have found, closes with one reading, and gets its length from the step that follows.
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
  // Half as long again is left out at first, while the card's clocks adapt to the load.
  explicit PowerWindow(double least_ms) : least_ms_(least_ms) {}

  bool wants_reading() const { return stage_ != Stage::open && stage_ != Stage::done; }

  // Throws JobError if the counter is of no use.
  void add_reading(const CounterReading& reading) {
    if (previous_ && reading.joules < previous_->joules) {
      throw JobError("the card's energy counter has run backwards");
    }
    if (stage_ == Stage::closing) {
      joules_ = reading.joules - previous_->joules;
      moved_ms_ = reading.began_ms;
      stage_ = Stage::closed;
    } else if (previous_ && reading.joules > previous_->joules) {
      const double slack_ms = (reading.ended_ms - previous_->began_ms) / 2;
      add_step(reading.ended_ms - slack_ms, slack_ms);
    }
    if (reading.began_ms - moved_ms_ > longest_standstill_ms || joules_ == 0) {
      throw JobError("the card's energy counter does not move");
    }
    previous_ = reading;
  }

  // As each batch ends, with the time of one of its calls. Returns the result once there is one.
  // A window starts and ends with batches, so it holds whole calls even if their power varies.
  std::optional<db::Sample> add_batch(double call_ms, double now_ms) {
    if (stage_ == Stage::warming && steps_ > 0 && now_ms >= least_ms_ / 2) stage_ = Stage::opening;
    if (stage_ == Stage::open) {
      sum_ms_ += call_ms;
      if (++batches_ >= least_batches && now_ms >= closes_ms_) stage_ = Stage::closing;
    }
    if (stage_ != Stage::done) return std::nullopt;
    const double ms = sum_ms_ / batches_;
    return db::Sample{ms, *joules_ * ms / length_ms_};
  }

 private:
  enum class Stage { warming, opening, open, closing, closed, done };

  // It came at most `slack_ms` sooner or later.
  void add_step(double ms, double slack_ms) {
    moved_ms_ = ms;
    if (steps_++ == 0) first_step_ms_ = ms;
    if (stage_ == Stage::opening) {
      opened_ms_ = ms;
      period_ms_ = (ms - first_step_ms_) / (steps_ - 1);
      const double stretch = std::clamp(slack_ms / usual_slack_ms, 1.0, most_stretch);
      closes_ms_ = ms + stretch * least_ms_ + period_ms_ / 4;
      stage_ = Stage::open;
    } else if (stage_ == Stage::closed) {
      // The closing reading was of the step before this one.
      const double steps = std::max(std::round((ms - opened_ms_) / period_ms_), 2.0);
      length_ms_ = (ms - opened_ms_) * (steps - 1) / steps;
      stage_ = Stage::done;
    }
  }

  // Where slow readings leave a step's moment less certain than this, a window grows in proportion.
  static constexpr double usual_slack_ms = 6;
  static constexpr double most_stretch = 5;
  static constexpr double longest_standstill_ms = 2000;
  static constexpr int least_batches = 2;  // A window misses up to a step of the outer ones.

  double least_ms_;
  Stage stage_ = Stage::warming;
  std::optional<CounterReading> previous_;
  int steps_ = 0;
  double first_step_ms_ = 0;
  double moved_ms_ = 0;
  double period_ms_ = 0;
  double opened_ms_ = 0;
  double closes_ms_ = 0;
  double length_ms_ = 0;
  std::optional<double> joules_;
  double sum_ms_ = 0;
  int batches_ = 0;
};

}  // namespace tilesmith
