// Finds other programs' load on a card by its effect: work of a known length takes longer.
//
// NVML would not do. Its process ids are the host's even in a container, it shows MPS's server in
// place of the clients, it has no utilisation under MIG, and its samples span up to a second, which
// is longer than a race. An idle context, such as a notebook's, has no effect, and so is not seen.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "tuner/worker/harness.hpp"

namespace tilesmith {

class ContentionProbe {
 public:
  explicit ContentionProbe(const Harness& harness) {
    Device& device = harness.device();
    const Job nothing = harness.occupier(0);
    const Job step = harness.occupier(150'000);
    // Under MPS, a load that is there from the start slows a single step too. But no card of
    // NVIDIA's needs more than two waves for one. AMD's timers differ in their rates.
    if (device.info().identity.backend == "cuda") step_ms_ = 0.35;
    const auto recorded = [&](const Job& job, int count) {
      return device.record([&device, nothing] { device.run(nothing); },
                           [&device, job, count] {
                             for (int i = 0; i < count; ++i) device.run(job);
                           });
    };
    // A graph, since plain launches between samples can slow them: see docs/export.md.
    ping_ = recorded(nothing, 1);
    one_step_ = recorded(step, 1);
    walk_ = recorded(step, walk_steps);
  }

  // Whether an empty launch has to wait, as it does for another context's time slice. That takes
  // microseconds to learn, but a busy CPU looks the same.
  bool is_held_up() {
    const double ms = wall_ms(ping_);
    const double usual_ms = least_ping_ms_.value_or(0);
    least_ping_ms_ = std::min(least_ping_ms_.value_or(INFINITY), ms);
    return ms > usual_ms + 0.2;
  }

  // How many times longer a walk takes than its steps. One step fits in a time slice. A walk spans
  // several, and leaves gaps for kernels that run beside ours.
  double slowdown() {
    // The least is kept for good, so one reading that is too short must not count.
    std::array steps{one_step_(), one_step_(), one_step_()};
    std::ranges::sort(steps);
    step_ms_ = std::min(step_ms_, steps[1]);
    return walk_() / (walk_steps * step_ms_);
  }

 private:
  static constexpr int walk_steps = 40;

  RecordedWork ping_;
  RecordedWork one_step_;
  RecordedWork walk_;
  std::optional<double> least_ping_ms_;
  double step_ms_ = INFINITY;
};

}  // namespace tilesmith
