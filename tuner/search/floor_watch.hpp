// Tells when a search has nothing left to gain. The floor is a measurement and no proof, so a time
// at the floor is not enough: the search must also have stopped finding better ones.
#pragma once

#include <cmath>
#include <optional>

namespace tilesmith {

class FloorWatch {
 public:
  explicit FloorWatch(double floor_ms) : floor_ms_(floor_ms) {}

  // Each trial's time, or nothing if it failed.
  void note(std::optional<double> ms) {
    if (!ms) return;
    best_ms_ = std::fmin(best_ms_, *ms);
    ++fruitless_;
    if (*ms > (1 - least_gain) * last_gain_ms_) return;
    last_gain_ms_ = *ms;
    fruitless_ = 0;
  }

  // A best that is well under the floor shows that the floor is no bound for this problem.
  bool settled() const {
    return floor_ms_ >= shortest_floor_ms && std::abs(best_ms_ / floor_ms_ - 1) <= margin &&
           fruitless_ >= patience;
  }

 private:
  // Overlapped launches can save half a microsecond on the kernel that measures the floor.
  static constexpr double shortest_floor_ms = 0.025;
  static constexpr double margin = 0.02;
  static constexpr double least_gain = 0.005;
  static constexpr int patience = 100;

  double floor_ms_;
  double best_ms_ = HUGE_VAL;
  double last_gain_ms_ = HUGE_VAL;
  int fruitless_ = 0;
};

}  // namespace tilesmith
