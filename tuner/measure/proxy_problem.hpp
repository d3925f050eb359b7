// A long problem, shrunk, so that a variant can show cheaply what it is worth. Where the
// operation's `screening` gives the sizes, the proxy problem ranks the variants. Sizes that are
// merely guessed may favour other variants than the problem does, so such a proxy problem only
// turns away the hopeless.
#pragma once

#include <cmath>
#include <functional>
#include <optional>

#include "tuner/measure/check_suite.hpp"
#include "tuner/measure/shrinking.hpp"

namespace tilesmith {

class ProxyProblem {
 public:
  // Nothing if the problem is too small to have one.
  static std::optional<ProxyProblem> of(DeviceSession& session, const Operation& operation,
                                        const Scope& problem, double floor_ms, std::uint64_t seed) {
    const bool ranks = !operation.screening.empty();
    if (!ranks && floor_ms < long_call_ms) return std::nullopt;
    const double flops = operation.flops.real(problem);
    const auto too_large = [&](const Scope& call) {
      return proxy_saving * operation.flops.real(call) > flops;
    };
    const Scope call = ranks ? screening_problem(operation, problem)
                             : shrunk(operation, problem, proxy_least_halved, too_large);
    const double scale = flops / operation.flops.real(call);
    if (!std::isfinite(scale) || scale <= 1 || (!ranks && too_large(call))) return std::nullopt;
    std::vector<Scenario> scenarios;
    for (const TestCase& test : problem_cases(operation, call, seed)) {
      if (ranks || scenarios.empty()) scenarios.push_back(session.scenario(operation, test));
    }
    return ProxyProblem({session, std::move(scenarios)}, ranks, scale);
  }

  bool ranks() const { return ranks_; }
  const CheckSuite& suite() const { return suite_; }
  bool admits(const Runnable& runnable) const {
    return suite_.refusal(runnable, suite_.scenarios()).empty();
  }

  // A runnable's trial. `bounds` and the result are on the scale of the problem, and a time that
  // was not measured there has a reason that says so.
  Measurement screen(const Runnable& runnable, const TimeBounds& bounds,
                     const std::function<Measurement()>& screen_in_full) {
    if (!admits(runnable)) return screen_in_full();
    if (!ranks_) return probe(runnable, bounds.limit(), screen_in_full);
    const Measurement result = suite_.screen(runnable, bounds.shrunk(scale_));
    return result.ok() ? estimated(result.samples, scale_) : result;
  }

  // `ms` is the runnable's time on the problem.
  Verdict audit(const Runnable& runnable, double ms, bool identical_bits, Seconds limit) const {
    return suite_.audit(runnable, ms / scale_, identical_bits, limit);
  }

 private:
  ProxyProblem(CheckSuite suite, bool ranks, double scale)
      : suite_(std::move(suite)), ranks_(ranks), scale_(scale) {}

  Measurement estimated(std::vector<Sample> samples, double scale) const {
    for (Sample& sample : samples) sample.ms *= scale;
    return {{Outcome::ok, "time estimated from " + suite_.timed().test.description}, samples};
  }

  Measurement probe(const Runnable& runnable, Seconds limit,
                    const std::function<Measurement()>& screen_in_full) {
    const auto run = [&] { return suite_.check(runnable, suite_.timed(), {}, limit); };
    const auto hopeless = [&](const Verdict& verdict) {
      return verdict.ok() &&
             TimeBounds{small_ms_}.is_behind(verdict.sample.ms, lost_on_guessed_proxy);
    };
    Verdict small = run();
    // A first run may be slow for reasons of its own.
    if (hopeless(small)) small = run();
    if (!small.ok()) return {small};
    if (hopeless(small)) return estimated({small.sample}, full_ms_ / small_ms_);
    Measurement result = screen_in_full();
    if (result.ok() && result.time().median < full_ms_) {
      small_ms_ = small.sample.ms;
      full_ms_ = result.time().median;
    }
    return result;
  }

  CheckSuite suite_;
  bool ranks_;
  double scale_;  // The problem's arithmetic over the proxy problem's.
  // The times, here and on the problem, of the fastest variant that has run on both.
  double small_ms_ = INFINITY;
  double full_ms_ = INFINITY;
};

}  // namespace tilesmith
