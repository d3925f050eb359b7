#include "tuner/measure/check_suite.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/notation.hpp"
#include "tuner/measure/statistics.hpp"

namespace tilesmith {
namespace {

constexpr double sample_ms = 1;  // Long enough for the two events to cost a fraction of a percent.
constexpr Integer max_calls = 256;
constexpr double widest_speed_factor = 1.25;
constexpr double audit_ms = 50;

// An audit's runs find these in the scratch, in turn. One of them also gets its inputs late.
constexpr std::array scratches{Scratch::poison, Scratch::leftovers, Scratch::zeros, Scratch::noise};
constexpr Integer late_run = 2;

Integer calls_to_fill(double duration_ms, double call_ms, Integer most) {
  return static_cast<Integer>(
      std::clamp(std::ceil(duration_ms / std::max(call_ms, 1e-6)), 1.0, as_real(most)));
}

}  // namespace

Integer calls_per_sample(double ms) { return calls_to_fill(sample_ms, ms, max_calls); }

Seconds TimeBounds::limit() const {
  return timeout.value_or(
      std::max(least_default_timeout, Seconds(best_ms ? 0.05 * *best_ms : 2 * floor_ms)));
}

TimeBounds TimeBounds::shrunk(double factor) const {
  return {best_ms ? std::optional(*best_ms / factor) : std::nullopt, floor_ms / factor, timeout};
}

void CheckSuite::prepare(const Scenario& scenario) const {
  session_->breakdown.charge(Activity::references, [&] { session_->worker.prepare(scenario); });
}

void CheckSuite::prepare() const {
  for (const Scenario& scenario : scenarios_) prepare(scenario);
}

std::string CheckSuite::refusal(const Runnable& runnable, const Scenario& scenario) const {
  std::string why;
  admits(runtime::read_tree(runnable.executable.plan), scenario.test,
         session_->device().identity.sm_count, &why);
  return why;
}

Verdict CheckSuite::check(const Runnable& runnable, const Scenario& scenario,
                          const CheckOptions& options, Seconds limit) const {
  prepare(scenario);
  return session_->breakdown.charge(Activity::verifying, [&] {
    return session_->worker.check(runnable, scenario, options, limit);
  });
}

Verdict CheckSuite::sample(const Runnable& runnable, Integer calls, bool inspect,
                           Seconds limit) const {
  prepare(timed());
  const SampleOptions options{calls, session_->settings.cold, inspect};
  return session_->breakdown.charge(Activity::timing, [&] {
    // A warm sample begins with an untimed call, and any sample with making room for its copies.
    return session_->worker.sample(runnable, timed(), options, 2 * limit + Seconds(1));
  });
}

// A card under load slows by more than good variants differ. So each sample that could matter is
// followed by one of the control kernel, and scaled by how far that has strayed from its own first
// time.
double CheckSuite::speed_corrected(double ms, Seconds limit) {
  if (!control_) return ms;
  // A sample that strays further than a card does was disturbed, and is taken once more.
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Verdict verdict =
        sample(control_->runnable, calls_per_sample(control_->ms), false, limit);
    if (!verdict.ok()) {
      control_.reset();
      return ms;
    }
    const double speed_factor = control_->ms / verdict.ms;
    speed_factor_ = std::clamp(speed_factor, 1 / widest_speed_factor, widest_speed_factor);
    if (speed_factor_ == speed_factor) break;
  }
  return ms * speed_factor_;
}

// The timed call, on fresh inputs.
const Scenario& CheckSuite::second_opinion() const {
  if (!second_opinion_) {
    second_opinion_ = timed();
    second_opinion_->id = Runnable::fresh_id();
    second_opinion_->test.seed += 999;
  }
  return *second_opinion_;
}

// By the time of a check. The longer a call, the better that has timed it.
bool CheckSuite::is_clear_loser(double ms, const TimeBounds& bounds) const {
  return bounds.is_behind(ms * speed_factor_, ms >= long_call_ms ? 1.3 : 1.5, launch_noise_ms);
}

// Each check once. The verdict has the least of their times. A first call may be slow for reasons
// of its own, so it takes a second to make a loser.
Verdict CheckSuite::check_all(const Runnable& runnable, const TimeBounds& bounds) const {
  double ms = INFINITY;
  for (std::size_t run = 0; run < scenarios_.size() || (run == 1 && is_clear_loser(ms, bounds));
       ++run) {
    Verdict verdict = check(runnable, scenarios_[run % scenarios_.size()], {}, bounds.limit());
    if (!verdict.ok()) return verdict;
    ms = std::min(ms, verdict.ms);
    // Should it reach the final after all, the audit makes up the checks that it skips.
    if (run > 0 && bounds.is_behind(ms, 2, 20)) break;
  }
  return {.ms = ms};
}

// `ms` is what a call is expected to take.
Measurement CheckSuite::time(const Runnable& runnable, double ms, const TimeBounds& bounds) {
  const Seconds limit = bounds.limit();
  const auto loser = [&](double time) {
    return Measurement{{.ms = time * speed_factor_}, {time * speed_factor_}};
  };
  if (is_clear_loser(ms, bounds)) return loser(ms);

  const bool is_long = ms >= long_call_ms;
  Verdict verdict{.ms = ms};
  if (!is_long) {
    // A short sample sorts out most losers, and tells how many calls a full one takes.
    const Integer few = calls_to_fill(0.2, ms, 8);
    if (verdict = sample(runnable, few, false, limit); !verdict.ok()) return {verdict};
    if (bounds.is_behind(verdict.ms * speed_factor_, 1.3, 0.005 / as_real(few)))
      return loser(verdict.ms);
  }

  // An expensive call reaches the card's power limit by itself, and needs no control kernel.
  const bool is_expensive = ms >= expensive_call_ms;
  const Integer calls = calls_per_sample(verdict.ms);
  std::vector<double> samples;
  do {
    // The first is inspected, which catches scratch that is right only once.
    if (verdict = sample(runnable, calls, samples.empty(), limit); !verdict.ok()) return {verdict};
    // Only its first call was long.
    if (is_long && verdict.ms < long_call_ms / 2) return time(runnable, verdict.ms, bounds);
    samples.push_back(speed_corrected(verdict.ms, limit));
  } while (!is_expensive && samples.size() < 3 &&
           !bounds.is_behind(std::ranges::min(samples), is_long ? 1 : 1.1, 0));

  if (verdict.ms < 0.7 * bounds.floor_ms) {
    if (const Verdict again = check(runnable, second_opinion(), {}, limit); !again.ok()) {
      return {again};
    }
  }
  verdict.ms = estimate(samples).median;
  // The control kernel must load the card as the leaders do, but each change of it adds its noise
  // for good.
  if (!is_expensive && (!control_ || verdict.ms < 0.9 * control_->ms)) {
    if (control_) session_->worker.unload(control_->runnable);
    control_ = {runnable, verdict.ms};
  }
  return {verdict, samples};
}

Measurement CheckSuite::screen(const Runnable& runnable, const TimeBounds& bounds) {
  const Turn turn = session_->take_turn();
  const Verdict verdict = check_all(runnable, bounds);
  return verdict.ok() ? time(runnable, verdict.ms, bounds) : Measurement{verdict};
}

Verdict CheckSuite::repeat(const Runnable& runnable, const Scenario& scenario, Integer first_run,
                           Integer runs, bool identical_bits, Seconds limit) const {
  std::uint64_t digest = 0;
  for (Integer run = first_run; run < first_run + runs; ++run) {
    Verdict verdict =
        check(runnable, scenario, {scratches[run % scratches.size()], run == late_run}, limit);
    if (!verdict.ok()) return verdict;
    if (identical_bits && run > first_run && verdict.digest != digest) {
      return {Outcome::wrong_result,
              "gave other bits when run again, on " + scenario.test.description};
    }
    digest = verdict.digest;
  }
  return {};
}

// The inputs differ, or calls that shared something would agree on it.
Verdict CheckSuite::audit_at_once(const Runnable& runnable, double ms, Seconds limit) const {
  const Scenario& other = scenarios_.size() > 1 ? scenarios_[1] : second_opinion();
  prepare(other);
  return session_->breakdown.charge(Activity::verifying, [&] {
    // A short call is repeated, or it would end before the other began.
    return session_->worker.check_at_once(runnable, timed(), other, calls_per_sample(ms),
                                          2 * limit + Seconds(1));
  });
}

Verdict CheckSuite::audit(const Runnable& runnable, double ms, bool identical_bits,
                          Seconds limit) const {
  // Calls that overlap, on cold inputs, race in ways that a lone call does not.
  if (const Integer calls = calls_to_fill(audit_ms, ms, 64); calls > 1) {
    Verdict verdict = check(runnable, timed(), {.stream = calls, .identical_bits = identical_bits},
                            2 * limit + Seconds(1));
    if (!verdict.ok()) return verdict;
  }
  const Integer runs = std::max(std::ssize(scratches), calls_to_fill(audit_ms, ms, 20));
  for (const Scenario& scenario : scenarios_) {
    Verdict verdict = repeat(runnable, scenario, 0, runs, identical_bits, limit);
    if (!verdict.ok()) return verdict;
  }
  return audit_at_once(runnable, ms, limit);
}

Verdict CheckSuite::audit_briefly(const Runnable& runnable, bool identical_bits,
                                  Seconds limit) const {
  Integer run = late_run;
  for (const Scenario& scenario : scenarios_) {
    const Integer runs = &scenario == &timed() ? 2 : 1;
    Verdict verdict = repeat(runnable, scenario, run, runs, identical_bits, limit);
    if (!verdict.ok()) return verdict;
    run += runs;
  }
  return {};
}

}  // namespace tilesmith
