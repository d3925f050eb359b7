#include "tuner/measure/invariance_check.hpp"

#include <numeric>

#include "runtime/notation.hpp"
#include "runtime/plan.hpp"
#include "tuner/catalog/confinement.hpp"
#include "tuner/measure/policy.hpp"

namespace tilesmith {
namespace {

// Steps of this length visit each of `count` places once, and any first few are evenly spread.
Integer golden_step(Integer count) {
  auto step = static_cast<Integer>(0.618 * as_real(count));
  while (std::gcd(step, count) != 1) ++step;
  return step;
}

// With the least alignment that an invariant kernel is given.
TestCase least_aligned(TestCase call) {
  for (BufferCase& buffer : call.buffers) {
    buffer.offset = pointer_alignment / runtime::element_type(buffer.type).bytes;
  }
  return call;
}

}  // namespace

InvarianceCheck::InvarianceCheck(DeviceSession& session, const Operation& operation,
                                 const Scope& problem, const std::string& size, Integer fewest)
    : session_(session),
      signature_(operation.signature),
      size_(size),
      probe_(operation, problem, size),
      scenario_(session.scenario(operation, probe_.inputs())),
      fewest_(fewest),
      most_(as_integer(problem.at(size))) {
  scenario_.has_answers = false;
  while (!probe_.call(fewest_)) ++fewest_;
}

Verdict InvarianceCheck::run(const Runnable& runnable, const TestCase& call, Integer first,
                             double ms) {
  const ProbeBatch batch = probe_.batch(call, first);
  const double call_ms =
      std::max(ms, least_probe_call_ms) * std::max(1.0, as_real(batch.rows) / as_real(most_));
  const Seconds limit = session_.settings.timeout.value_or(least_default_timeout) +
                        Seconds(timeout_over_best * call_ms / 1000) * probe_.calls(batch.rows);
  return session_.breakdown.charge(Activity::verifying, [&] {
    return session_.worker.check(runnable, scenario_, {.batch = batch}, limit);
  });
}

std::optional<Fingerprint> InvarianceCheck::fingerprint(const Runnable& runnable, double ms) {
  const Node plan = runtime::read_tree(runnable.executable.plan);
  const Integer sm_count = session_.device().identity.sm_count;
  const bool takes_fewest = admits(plan, probe_.call(fewest_).value(), sm_count);
  // Every variant gets here, so where the probe would take many calls, a larger batch stands in.
  const auto batch_of = [&](Integer rows) {
    const Integer more = rows * ((probe_.calls(rows) - 1) / most_fingerprint_calls + 1);
    const std::optional<TestCase> larger = probe_.call(more);
    return larger && admits(plan, *larger, sm_count) ? *larger : probe_.call(rows).value();
  };
  const Verdict own = run(runnable, batch_of(most_), 0, ms);
  if (!own.ok()) return std::nullopt;
  const Verdict other = run(runnable, batch_of(takes_fewest ? fewest_ : most_), 1, ms);
  if (!other.ok() || other.digest != own.digest) return std::nullopt;
  return Fingerprint{own.digest, takes_fewest};
}

BatchSweep InvarianceCheck::sweep(const Runnable& runnable, const Node& plan, std::uint64_t bits,
                                  double ms) {
  const Integer sm_count = session_.device().identity.sm_count;
  BatchSweep result;
  const auto agrees = [&](const TestCase& call, const char* remark) {
    const Verdict verdict = run(runnable, call, 1, ms);
    if (verdict.ok() && verdict.digest == bits) return true;
    result.objection =
        fmt::format("not invariant: at {}={}{}, {}", size_, to_text(call.call.at(size_)), remark,
                    verdict.ok() ? "a row has other bits" : verdict.reason);
    return false;
  };
  const TestCase moved = least_aligned(probe_.call(most_).value());
  if (admits(plan, moved, sm_count) && !agrees(moved, " with other alignment")) return result;

  runtime::Plan guards(plan);  // Reading it takes longer than a short call.
  const Integer count = most_ - fewest_ + 1;
  const Integer step = golden_step(count);
  const Seconds deadline = session_.breakdown.elapsed() + sweep_time;
  for (Integer i = 0; i < std::min(count, most_swept_sizes); ++i) {
    if (result.checked >= least_swept_sizes && session_.breakdown.elapsed() > deadline) break;
    const std::optional<TestCase> call = probe_.call(most_ - i * step % count);
    if (!call) continue;
    Scope known = runtime::with_buffers_at(signature_, call->call, runtime::aligned_address);
    known["sm_count"] = sm_count;
    const bool is_admitted = guards.schedule(known, runtime::aligned_address).has_value();
    ++(is_admitted ? result.checked : result.declined);
    if (is_admitted && !agrees(*call, "")) break;
  }
  return result;
}

}  // namespace tilesmith
