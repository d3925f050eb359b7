#include "tuner/measure/proxy_problem.hpp"

#include "tuner/measure/shrinking.hpp"

namespace tilesmith {

std::optional<ProxyProblem> ProxyProblem::of(DeviceSession& session, const Operation& operation,
                                             const Scope& problem, double floor_ms,
                                             std::uint64_t seed) {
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

Measurement ProxyProblem::estimated(std::vector<Sample> samples, double scale) const {
  for (Sample& sample : samples) sample.ms *= scale;
  return {{Outcome::ok, "time estimated from " + suite_.timed().test.description}, samples};
}

Measurement ProxyProblem::screen(const Runnable& runnable, const TimeBounds& bounds,
                                 const std::function<Measurement()>& screen_in_full) {
  if (!admits(runnable)) return screen_in_full();
  if (!ranks_) return probe(runnable, bounds.limit(), screen_in_full);
  const Measurement result = suite_.screen(runnable, bounds.shrunk(scale_));
  return result.ok() ? estimated(result.samples, scale_) : result;
}

Measurement ProxyProblem::probe(const Runnable& runnable, Seconds limit,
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

}  // namespace tilesmith
