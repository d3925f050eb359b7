#include "tuner/measure/check_suite.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/notation.hpp"

namespace tilesmith {
namespace {

// An audit's runs find these in the scratch, in turn. One of them also gets its inputs late.
constexpr std::array scratches{Scratch::poison, Scratch::leftovers, Scratch::zeros, Scratch::noise};
constexpr Integer late_run = 2;

// For a batch of calls. It may begin with an untimed call, and with making room for its copies.
Seconds batch_limit(Seconds limit) { return 2 * limit + Seconds(1); }

// Ample for the host to sort the outputs whose order is free, which is no runnable's delay.
Seconds sorting_time(const Scenario& scenario) {
  Seconds time{0};
  for (const BufferCase& buffer : scenario.test.buffers) {
    if (buffer.records > 0) time += Seconds(4e-6) * buffer.count();
  }
  return time;
}

}  // namespace

void CheckSuite::prepare() const {
  for (const Scenario& scenario : scenarios_) session_->prepare(scenario);
}

std::string CheckSuite::refusal(const Runnable& runnable,
                                const std::vector<Scenario>& scenarios) const {
  const Node plan = runtime::read_tree(runnable.executable.plan);
  for (const Scenario& scenario : scenarios) {
    if (std::string why; !admits(plan, scenario.test, session_->device().identity.sm_count, &why)) {
      return why + ", on " + scenario.test.description;
    }
  }
  return "";
}

Verdict CheckSuite::check_admitted(const Runnable& runnable, const Node& plan,
                                   const std::vector<Scenario>& scenarios, Seconds limit) const {
  for (const Scenario& scenario : scenarios) {
    if (!admits(plan, scenario.test, session_->device().identity.sm_count)) continue;
    Verdict verdict = check(runnable, scenario, {.late_inputs = true}, limit);
    if (!verdict.ok()) return verdict;
  }
  return {};
}

Verdict CheckSuite::check(const Runnable& runnable, const Scenario& scenario,
                          const CheckOptions& options, Seconds limit) const {
  session_->prepare(scenario);
  limit += sorting_time(scenario) * (options.beside ? 2 : std::max<Integer>(options.stream, 1));
  return session_->breakdown.charge(Activity::verifying, [&] {
    return session_->worker.check(runnable, scenario, options, limit);
  });
}

Verdict CheckSuite::sample(const Runnable& runnable, Integer calls, bool inspect, Seconds limit,
                           std::optional<Timing> timing) const {
  session_->prepare(timed());
  if (inspect) limit += sorting_time(timed());
  const SampleOptions options{calls, timing.value_or(session_->settings.timing), inspect};
  return session_->breakdown.charge(Activity::timing, [&] {
    return session_->worker.sample(runnable, timed(), options, batch_limit(limit));
  });
}

Measurement CheckSuite::for_ranking(Measurement measured, const Runnable& runnable, Integer calls,
                                    Seconds limit) const {
  if (!measured.ok() || session_->settings.timing != Timing::after_writer) return measured;
  // The latest sample, which no drift has corrected, is the one to compare with.
  const double ms = measured.verdict.sample.ms;
  if (ms >= heavy_call_ms) return measured;
  const Verdict other = sample(runnable, calls, false, limit, Timing::cold);
  if (!other.ok()) return {other};
  const double penalty = back_to_back_penalty(ms, other.sample.ms);
  measured.verdict.sample.ms *= penalty;
  for (Sample& each : measured.samples) each.ms *= penalty;
  return measured;
}

void CheckSuite::observe_drift(Seconds limit) {
  for (int attempt = 0; control_ && attempt < 2; ++attempt) {
    const Verdict verdict =
        sample(control_->runnable, calls_per_sample(control_->ms), false, limit);
    if (!verdict.ok()) return control_.reset();
    if (drift_.observe(control_->ms, verdict.sample.ms)) return;
  }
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

// Each check once. The verdict has the least of their times. A first call may be slow for reasons
// of its own, so it takes a second to make a loser.
Verdict CheckSuite::check_all(const Runnable& runnable, const TimeBounds& bounds) const {
  double ms = INFINITY;
  for (std::size_t run = 0;
       run < scenarios_.size() || (run == 1 && bounds.is_lost_by_check(drift_.corrected(ms)));
       ++run) {
    Verdict verdict = check(runnable, scenarios_[run % scenarios_.size()], {}, bounds.limit());
    if (!verdict.ok()) return verdict;
    ms = std::min(ms, verdict.sample.ms);
    if (run > 0 && bounds.is_behind(ms, skips_checks)) break;
  }
  return {.sample = {ms}};
}

// `ms` is what a call is expected to take.
Measurement CheckSuite::time(const Runnable& runnable, double ms, const TimeBounds& bounds) {
  const Seconds limit = bounds.limit();
  const auto loser = [&](double time) { return Measurement{{}, {{drift_.corrected(time)}}}; };
  if (bounds.is_lost_by_check(drift_.corrected(ms))) return loser(ms);

  Integer calls = calls_per_sample(ms);
  if (ms < long_call_ms) {
    const Integer few = calls_in(short_sample, ms);
    const Verdict first = sample(runnable, few, false, limit);
    if (!first.ok()) return {first};
    const double first_ms = first.sample.ms;
    if (bounds.is_lost_by_short_sample(drift_.corrected(first_ms), few)) return loser(first_ms);
    calls = calls_per_sample(first_ms);
  }

  Measurement result;
  double latest_ms = 0;
  do {
    // The first is inspected, which catches scratch that is right only once.
    result.add(sample(runnable, calls, result.samples.empty(), limit));
    if (!result.ok()) return {result.verdict};
    latest_ms = result.verdict.sample.ms;
    if (ms >= long_call_ms && slow_start * latest_ms < long_call_ms) {
      return time(runnable, latest_ms, bounds);
    }
    observe_drift(limit);
    result.samples.back().ms = drift_.corrected(latest_ms);
  } while (bounds.wants_sample(result.samples, ms));

  if (bounds.is_suspicious(latest_ms)) {
    if (const Verdict again = check(runnable, second_opinion(), {}, limit); !again.ok()) {
      return {again};
    }
  }
  // An expensive call reaches the card's power limit by itself, and needs no control kernel.
  const double median = result.time().median;
  if (ms < expensive_call_ms && (!control_ || median < control_replaced_at * control_->ms)) {
    if (control_) session_->worker.unload(control_->runnable);
    control_ = {runnable, median};
  }
  if (bounds.is_behind(median, {finalist_spread})) return result;
  return for_ranking(result, runnable, calls, limit);
}

Measurement CheckSuite::screen(const Runnable& runnable, const TimeBounds& bounds) {
  const Turn turn = session_->take_turn();
  const Verdict verdict = check_all(runnable, bounds);
  return verdict.ok() ? time(runnable, verdict.sample.ms, bounds) : Measurement{verdict};
}

Verdict CheckSuite::repeat(const Runnable& runnable, const Scenario& scenario, Integer first_run,
                           Integer runs, bool identical_bits, Seconds limit) const {
  std::uint64_t digest = 0;
  for (Integer run = first_run; run < first_run + runs; ++run) {
    Verdict verdict =
        check(runnable, scenario, {scratches[run % scratches.size()], run == late_run}, limit);
    if (!verdict.ok()) return verdict;
    if (identical_bits && run > first_run && verdict.digest != digest) {
      return {Outcome::wrong_result, "gave other bits when run again, on " +
                                         scenario.test.description +
                                         " (if it is meant to, say `atomics: true`)"};
    }
    digest = verdict.digest;
  }
  return {};
}

Verdict CheckSuite::audit(const Runnable& runnable, double ms, bool identical_bits,
                          Seconds limit) const {
  // Calls that overlap, on cold inputs, race in ways that a lone call does not.
  if (const Integer calls = calls_in(audit_stream, ms); calls > 1) {
    Verdict verdict = check(runnable, timed(), {.stream = calls, .identical_bits = identical_bits},
                            batch_limit(limit));
    if (!verdict.ok()) return verdict;
  }
  const Integer runs = std::max(std::ssize(scratches), calls_in(audit_runs, ms));
  for (const Scenario& scenario : scenarios_) {
    Verdict verdict = repeat(runnable, scenario, 0, runs, identical_bits, limit);
    if (!verdict.ok()) return verdict;
  }
  // Two calls at once. Their inputs differ, or calls that shared something would agree on it.
  const Scenario& other = scenarios_.size() > 1 ? scenarios_[1] : second_opinion();
  session_->prepare(other);
  // A short call is repeated, or it would end before the other began.
  return check(runnable, timed(), {.stream = calls_per_sample(ms), .beside = other},
               batch_limit(limit));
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
