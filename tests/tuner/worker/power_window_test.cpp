// Energy from a counter that moves in steps, on a simulated card.
#include "tuner/worker/power_window.hpp"

#include <functional>

#include "tests/common/program.hpp"
#include "tuner/measure/energy_policy.hpp"

namespace tilesmith::test {
namespace {

struct SimulatedCard {
  double step_ms = 100;
  double phase_ms = 0;
  double reading_ms = 1;
  double batch_ms = 20;  // Of one call.
  std::function<double(double ms)> watts = [](double) { return 400.0; };
  double lost_ms = 0;  // For so long after a reading, the counter counts a hundredth.

  // The energy of a call, and when it was known.
  std::pair<double, double> meter() const {
    constexpr double tick_ms = 0.1;
    PowerWindow window(full_window_ms);
    double spent = 5000, shown = spent, next_step = phase_ms, batch_end = batch_ms, began = 0;
    double counts_from = 0;
    for (int tick = 0;; ++tick) {
      const double now = tick * tick_ms;
      spent += watts(now) * tick_ms / (now >= counts_from ? 1000 : 100000);
      while (next_step <= now) {
        shown = spent;
        next_step += step_ms;
      }
      if (!window.wants_reading()) began = now;
      if (now >= began + reading_ms) {
        window.add_reading({began, shown, now});
        counts_from = now + lost_ms;
        began = now + 1;
      }
      if (now < batch_end) continue;
      batch_end += batch_ms;
      if (const auto sample = window.add_batch(batch_ms, now)) return {sample->joules, now};
    }
  }

  double worst_error(double joules) {
    double worst = 0;
    for (int part = 0; part < 23; ++part) {
      phase_ms = step_ms * part / 23;
      worst = std::max(worst, std::abs(meter().first / joules - 1));
    }
    return worst;
  }
};

TEST_SUITE_BEGIN("energy");

TEST_CASE("a call's energy does not depend on when the counter steps, or how slowly it is read") {
  for (const double step_ms : {20.0, 100.0, 104.3}) {
    for (const double reading_ms : {0.2, 5.0, 17.0}) {
      CHECK(SimulatedCard{step_ms, 0, reading_ms}.worst_error(8) < 0.015);
    }
  }
  CHECK(SimulatedCard{.reading_ms = 17}.meter().second > 2 * SimulatedCard{}.meter().second);
  CHECK(SimulatedCard{.step_ms = 0.1, .reading_ms = 3}.worst_error(8) < 0.015);
}

TEST_CASE("a counter that loses energy when it is read loses only one reading's in a window") {
  for (const double step_ms : {20, 100}) {
    CHECK(SimulatedCard{.step_ms = step_ms, .lost_ms = 10}.worst_error(
              8 * (1 - 10 / full_window_ms)) < 0.005);
  }
}

TEST_CASE("a window leaves out the start of the load, and holds whole calls") {
  CHECK(SimulatedCard{.watts = [](double ms) { return ms < 190 ? 700 : 400; }}.worst_error(8) <
        0.015);
  const auto two_phases = [](double ms) { return std::fmod(ms, 3000) < 1000 ? 600 : 300; };
  CHECK(SimulatedCard{.batch_ms = 3000, .watts = two_phases}.worst_error(1200) < 0.015);
}

TEST_CASE("a counter that stands still or runs backwards is an error") {
  CHECK_THROWS_WITH(SimulatedCard{.watts = [](double) { return 0; }}.meter(),
                    "the card's energy counter does not move");
  CHECK_THROWS_WITH(SimulatedCard{.watts = [](double) { return -1; }}.meter(),
                    "the card's energy counter has run backwards");
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
