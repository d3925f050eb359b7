#include "tuner/measure/examiner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/notation.hpp"
#include "tuner/measure/miniature.hpp"
#include "tuner/measure/statistics.hpp"

namespace tilesmith {
namespace {

constexpr double sample_ms = 1;  // Long enough for the two events to cost a fraction of a percent.
constexpr Integer max_calls = 256;
constexpr double launch_noise_ms = 0.3;  // The most that launching adds to a check's time.
constexpr double long_call_ms = 2;       // From here on, calls are what a trial costs.

Integer calls_to_fill(double duration_ms, double call_ms, Integer most) {
  return static_cast<Integer>(
      std::clamp(std::ceil(duration_ms / std::max(call_ms, 1e-6)), 1.0, as_real(most)));
}

}  // namespace

Integer calls_per_sample(double ms) { return calls_to_fill(sample_ms, ms, max_calls); }

Examiner::Examiner(Laboratory& laboratory, const Operation& operation, Scope problem)
    : laboratory_(laboratory), operation_(operation), problem_(std::move(problem)) {
  const std::uint64_t seed = laboratory.settings.seed * 1000;
  std::vector<TestCase> cases = problem_cases(operation, problem_, seed);
  const auto own = std::ssize(cases);
  std::ranges::move(awkward_cases(operation, problem_, seed + 100), std::back_inserter(cases));
  scenarios_ = laboratory.stage(operation, cases);
  awkward_.assign(scenarios_.begin() + own, scenarios_.end());
  scenarios_.erase(scenarios_.begin() + own, scenarios_.end());
  // Not on first use, or the search's budget would pay for them.
  for (const Scenario& scenario : scenarios_) prepare(scenario);
  floor_ms_ = measure_floor();
  if (floor_ms_ >= long_call_ms) shrink();
}

void Examiner::prepare(const Scenario& scenario) {
  laboratory_.ledger.charge(Activity::references, [&] { laboratory_.worker.prepare(scenario); });
}

void Examiner::shrink() {
  const std::optional<Scope> call = miniature_of(operation_, problem_);
  if (!call) return;
  const TestCase test = problem_cases(operation_, *call, scenarios_[0].test.seed)[0];
  const Situation situation = laboratory_.situation(operation_, test.call);
  miniature_ = Miniature{{test, laboratory_.build(operation_.reference, situation, "reference")}};
}

Seconds Examiner::default_limit(std::optional<double> best_ms) const {
  return std::max(least_default_timeout, Seconds(best_ms ? 0.05 * *best_ms : 2 * floor_ms_));
}

Seconds Examiner::time_limit() const {
  return std::max(least_limit_, laboratory_.settings.timeout.value_or(default_limit(best_ms_)));
}

// Of a kernel that is no variant: its failure is the job's.
double Examiner::trusted_time(const Contender& contender, const char* what) {
  std::vector<double> samples;
  for (Integer calls = 1; samples.size() < 5;) {
    const Verdict verdict = sample(contender, {calls, laboratory_.settings.cold}, Seconds(600));
    if (!verdict.ok())
      throw JobError(fmt::format("cannot measure the {}: {}", what, verdict.reason));
    samples.push_back(verdict.ms);
    if (samples.size() <= 2) calls = calls_per_sample(verdict.ms);
  }
  laboratory_.worker.withdraw(contender);
  return estimate({samples.begin() + 2, samples.end()}).median;
}

double Examiner::measure_floor() {
  // The problem before, or this one's reference, may have left the card slowed.
  laboratory_.rest();
  // A small grid starts sooner, and a large one keeps more loads in flight.
  double memory_ms = INFINITY;
  for (const Integer blocks_per_sm : {1, 2, 4}) {
    const Contender reader{.kind = Contender::Kind::reader,
                           .index = blocks_per_sm,
                           .amount = static_cast<Integer>(bytes())};
    memory_ms = std::min(memory_ms, trusted_time(reader, "memory floor"));
  }
  if (!operation_.ceiling) return memory_ms;
  double& rate = laboratory_.peak_flops_per_ms[attribute_key(operation_.signature, problem_)];
  if (rate == 0) {
    const Situation situation = laboratory_.situation(operation_, problem_);
    const Contender ceiling{
        .executable = laboratory_.build(operation_.ceiling->program, situation, "ceiling")};
    rate = operation_.ceiling->flops.real(merged(problem_, facts(situation.target))) /
           trusted_time(ceiling, "ceiling");
  }
  return std::max(memory_ms, flops() / rate);
}

Verdict Examiner::check(const Contender& contender, const Scenario& scenario,
                        const CheckOptions& options) {
  prepare(scenario);
  return laboratory_.ledger.charge(Activity::verifying, [&] {
    return laboratory_.worker.check(contender, scenario, options, time_limit());
  });
}

Verdict Examiner::sample(const Contender& contender, const SampleOptions& options, Seconds limit) {
  prepare(scenarios_[0]);
  return laboratory_.ledger.charge(Activity::timing, [&] {
    return laboratory_.worker.sample(contender, scenarios_[0], options, limit);
  });
}

Verdict Examiner::check(const Contender& contender) { return check(contender, scenarios_[0], {}); }

Verdict Examiner::sample(const Contender& contender, Integer calls, bool inspect) {
  const bool cold = laboratory_.settings.cold;
  // A warm sample begins with an untimed call, and any sample with making room for its copies.
  return sample(contender, {calls, cold, inspect}, 2 * time_limit() + Seconds(1));
}

// A card under load slows by more than good variants differ. So each sample that could matter is
// followed by one of the pacer, and scaled by how far that has strayed from its own first time.
double Examiner::paced(double ms) {
  if (!pacer_) return ms;
  const Verdict verdict = sample(pacer_->contender, calls_per_sample(pacer_->ms));
  if (verdict.ok()) return ms * (pace_ = pacer_->ms / verdict.ms);
  pacer_.reset();
  return ms;
}

Measurement Examiner::probe_and_screen(const Contender& contender) {
  if (!miniature_ || !refusal(contender, miniature_->scenario).empty()) {
    return screen(contender);
  }
  auto& [scenario, small_ms, full_ms] = *miniature_;
  const auto hopeless = [bar = 3 * small_ms + launch_noise_ms](const Verdict& verdict) {
    return verdict.ok() && verdict.ms > bar;
  };
  Verdict probe = check(contender, scenario, {});
  // A first run may be slow for reasons of its own.
  if (hopeless(probe)) probe = check(contender, scenario, {});
  if (!probe.ok()) return {probe};
  if (hopeless(probe)) {
    const double ms = full_ms * probe.ms / small_ms;
    return {{Outcome::ok, "time estimated from " + scenario.test.description, ms}, {ms}};
  }
  Measurement result = screen(contender);
  if (result.verdict.ok() && result.verdict.ms < full_ms) {
    small_ms = probe.ms;
    full_ms = result.verdict.ms;
  }
  return result;
}

Measurement Examiner::screen(const Contender& contender) {
  const auto behind = [&](double ms, double factor, double margin_ms) {
    return best_ms_ && ms > factor * *best_ms_ + margin_ms;
  };
  const auto loser = [&](double ms) { return Measurement{{.ms = ms * pace_}, {ms * pace_}}; };
  double ms = INFINITY;
  for (const Scenario& scenario : scenarios_) {
    const Verdict verdict = check(contender, scenario, {});
    if (!verdict.ok()) return {verdict};
    ms = std::min(ms, verdict.ms);
    // Should it reach the final after all, the audit makes up the checks that it skips.
    if (behind(ms, 2, 20)) break;
  }
  // The longer a call, the better a check has timed it.
  const bool is_long = ms >= long_call_ms;
  if (behind(ms * pace_, is_long ? 1.3 : 1.5, launch_noise_ms)) return loser(ms);

  Verdict verdict{.ms = ms};
  if (!is_long) {
    // A short sample sorts out most losers, and tells how many calls a full one takes.
    const Integer few = calls_to_fill(0.2, ms, 8);
    if (verdict = sample(contender, few); !verdict.ok()) return {verdict};
    if (behind(verdict.ms * pace_, 1.3, 0.005 / as_real(few))) return loser(verdict.ms);
  }

  const Integer calls = calls_per_sample(verdict.ms);
  std::vector<double> samples;
  do {
    // The first is inspected, which catches scratch that is right only once.
    if (verdict = sample(contender, calls, samples.empty()); !verdict.ok()) return {verdict};
    samples.push_back(paced(verdict.ms));
  } while (samples.size() < 3 && !behind(std::ranges::min(samples), is_long ? 1 : 1.1, 0));

  if (verdict.ms < 0.7 * floor_ms_) {
    if (!second_opinion_) {
      second_opinion_ = Scenario{scenarios_[0].test, scenarios_[0].reference};
      second_opinion_->test.seed += 999;
    }
    if (const Verdict again = check(contender, *second_opinion_, {}); !again.ok()) return {again};
  }
  verdict.ms = estimate(samples).median;
  // The pacer must load the card as the leaders do, but each change of it adds its noise for good.
  if (!pacer_ || verdict.ms < 0.9 * pacer_->ms) pacer_ = {contender, verdict.ms};
  return {verdict, samples};
}

Verdict Examiner::audit(const Contender& contender, double ms, bool identical_bits) {
  constexpr std::array scratches{Scratch::poison, Scratch::leftovers, Scratch::zeros,
                                 Scratch::noise};
  const Integer runs = std::max(std::ssize(scratches), calls_to_fill(50, ms, 20));
  for (const Scenario& scenario : scenarios_) {
    std::uint64_t digest = 0;
    for (Integer run = 0; run < runs; ++run) {
      Verdict verdict = check(contender, scenario, {scratches[run % scratches.size()], run == 2});
      if (!verdict.ok()) return verdict;
      if (identical_bits && run > 0 && verdict.digest != digest) {
        return {Outcome::wrong_result,
                "gave other bits when run again, on " + scenario.test.description};
      }
      digest = verdict.digest;
    }
  }
  for (const Scenario& scenario : awkward_) {
    if (!refusal(contender, scenario).empty()) continue;
    if (Verdict verdict = check(contender, scenario, {.late_inputs = true}); !verdict.ok())
      return verdict;
  }
  return {};
}

std::string Examiner::refusal(const Contender& contender, const Scenario& scenario) const {
  std::string why;
  admits(runtime::read_tree(contender.executable.plan), scenario.test,
         laboratory_.device().identity.sm_count, &why);
  return why;
}

Verdict Examiner::audit_stand_in(const Contender& contender, bool identical_bits) {
  // It was not tuned for this problem, and may be far slower than the best.
  least_limit_ = std::max(default_limit(std::nullopt), default_limit(best_ms_));
  Verdict verdict = check(contender);
  if (verdict.ok()) verdict = audit(contender, verdict.ms, identical_bits);
  least_limit_ = {};
  return verdict;
}

Verdict Examiner::audit_general(const Contender& contender, bool identical_bits) {
  for (const Scenario& scenario : awkward_) {
    if (const std::string why = refusal(contender, scenario); !why.empty()) {
      return {Outcome::launch_refused, why + ", on " + scenario.test.description};
    }
  }
  return audit_stand_in(contender, identical_bits);
}

Named<Contender> Examiner::baselines() {
  const Integer workspace = laboratory_.settings.max_workspace;
  Named<Contender> result;
  for (std::string& name :
       laboratory_.worker.baselines(operation_.name(), scenarios_[0], workspace)) {
    result.emplace_back(
        std::move(name),
        Contender{Contender::Kind::baseline, {}, operation_.name(), std::ssize(result), workspace});
  }
  return result;
}

}  // namespace tilesmith
