#include "tuner/measure/proxy_problem.hpp"

#include <algorithm>

#include "tuner/measure/statistics.hpp"

namespace tilesmith {
namespace {

Scope without_arguments(const Signature& signature, const Scope& problem) {
  Scope given;
  for (const runtime::Field& field : signature.fields) {
    if (field.role != Role::argument) given[field.name] = problem.at(field.name);
  }
  return given;
}

// `problem` with its largest size halved, again and again, until it has a sixteenth of the
// arithmetic; or nothing if the operation allows no such call. Arguments take their defaults.
std::optional<Scope> guessed_call(const Operation& operation, const Scope& problem) {
  constexpr Integer least_size = 256;  // Below this, a tile may no longer fit.
  Scope given = without_arguments(operation.signature, problem);
  std::vector<std::string> sizes;
  for (const runtime::Field& field : operation.signature.fields) {
    if (field.role == Role::size) sizes.push_back(field.name);
  }
  if (sizes.empty()) return std::nullopt;
  for (;;) {
    // An odd size stays, since rounding would change which variants are valid.
    const auto half = [&](const std::string& name) {
      const Integer size = as_integer(given.at(name));
      return size % 2 == 0 ? size / 2 : 0;
    };
    const std::string largest = std::ranges::max(sizes, {}, half);
    if (half(largest) < least_size) return std::nullopt;
    given[largest] = half(largest);
    try {
      Scope call = runtime::complete(operation.signature, given);
      if (16 * operation.flops.real(call) <= operation.flops.real(problem)) return call;
    } catch (const runtime::IllegalCall&) {
      return std::nullopt;
    }
  }
}

// `problem` with the sizes of `screening`, or nothing if that saves no arithmetic. An argument that
// the problem sets, such as an odd pitch, stays. The others take their defaults at the new sizes.
std::optional<Scope> declared_call(const Operation& operation, const Scope& problem) {
  Scope given = without_arguments(operation.signature, problem);
  for (const runtime::Field& field : operation.signature.fields) {
    if (field.role != Role::argument) continue;
    const Value& value = problem.at(field.name);
    if (as_real(value) != as_real(runtime::evaluate(*field.fallback, problem))) {
      given[field.name] = value;
    }
  }
  for (const auto& [name, size] : operation.screening) {
    if (size.integer(problem) < 1) throw size.failure("a size for screening must be at least 1");
    given[name] = size.integer(problem);
  }
  try {
    Scope call = runtime::complete(operation.signature, given);
    const double flops = operation.flops.real(call);
    if (flops > 0 && flops < operation.flops.real(problem)) return call;
    return std::nullopt;
  } catch (const runtime::IllegalCall& error) {
    throw InputError(operation.screening[0].second.where,
                     std::string("the problem for screening is not legal: ") + error.what());
  }
}

}  // namespace

std::optional<ProxyProblem> ProxyProblem::of(DeviceSession& session, const Operation& operation,
                                             const Scope& problem, double floor_ms,
                                             std::uint64_t seed) {
  const bool ranks = !operation.screening.empty();
  if (!ranks && floor_ms < long_call_ms) return std::nullopt;
  const std::optional<Scope> call = (ranks ? declared_call : guessed_call)(operation, problem);
  if (!call) return std::nullopt;
  std::vector<Scenario> scenarios;
  for (const TestCase& test : problem_cases(operation, *call, seed)) {
    if (ranks || scenarios.empty()) scenarios.push_back(session.scenario(operation, test));
  }
  return ProxyProblem({session, std::move(scenarios)}, ranks,
                      operation.flops.real(problem) / operation.flops.real(*call));
}

bool ProxyProblem::admits(const Runnable& runnable) const {
  return std::ranges::all_of(suite_.scenarios(), [&](const Scenario& scenario) {
    return suite_.refusal(runnable, scenario).empty();
  });
}

Measurement ProxyProblem::estimated(std::vector<double> samples, double scale) const {
  for (double& ms : samples) ms *= scale;
  return {{Outcome::ok, "time estimated from " + suite_.timed().test.description,
           estimate(samples).median},
          samples};
}

Measurement ProxyProblem::screen(const Runnable& runnable, const TimeBounds& bounds,
                                 const std::function<Measurement()>& screen_in_full) {
  if (!admits(runnable)) return screen_in_full();
  if (!ranks_) return probe(runnable, bounds.limit(), screen_in_full);
  const Measurement result = suite_.screen(runnable, bounds.shrunk(scale_));
  return result.verdict.ok() ? estimated(result.samples, scale_) : result;
}

Measurement ProxyProblem::probe(const Runnable& runnable, Seconds limit,
                                const std::function<Measurement()>& screen_in_full) {
  const auto run = [&] { return suite_.check(runnable, suite_.timed(), {}, limit); };
  const auto hopeless = [bar = 3 * small_ms_ + launch_noise_ms](const Verdict& verdict) {
    return verdict.ok() && verdict.ms > bar;
  };
  Verdict small = run();
  // A first run may be slow for reasons of its own.
  if (hopeless(small)) small = run();
  if (!small.ok()) return {small};
  if (hopeless(small)) return estimated({small.ms}, full_ms_ / small_ms_);
  Measurement result = screen_in_full();
  if (result.verdict.ok() && result.verdict.ms < full_ms_) {
    small_ms_ = small.ms;
    full_ms_ = result.verdict.ms;
  }
  return result;
}

}  // namespace tilesmith
