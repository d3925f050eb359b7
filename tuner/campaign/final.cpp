#include "tuner/campaign/final.hpp"

#include <algorithm>
#include <list>
#include <map>

#include "runtime/notation.hpp"
#include "tuner/measure/race.hpp"
#include "tuner/measure/statistics.hpp"

namespace tilesmith {
namespace {

constexpr std::size_t most_with_one_binary = 2;
constexpr double heat_spread = 1.2;  // Screening times drift by up to 15% on a hot card.

struct Effort {
  std::size_t heat_size = 0;
  Rounds race;
  Rounds fresh_samples;
};

bool same_variant(const db::Trial& a, const db::Trial& b) {
  return a.source_hash == b.source_hash && a.parameters == b.parameters;
}

// For calls that take `ms`.
Effort effort(const Attempt& attempt, double ms) {
  if (attempt.evaluator.is_expensive(ms)) return {4, {2, 30, 400}, {3, 21, 100}};
  return {10, {6, 30, 400}, {7, 21, 100}};
}

std::optional<Candidate> rebuilt(Attempt& attempt, const db::Trial& won) {
  const std::optional<Variant> variant =
      stored_variant(*attempt.run.campaign.operation, won.source_hash, won.parameters);
  if (!variant) return std::nullopt;
  Candidate candidate = attempt.receive(attempt.order(*variant), db::Stage::final);
  candidate.trial.ms = won.ms;
  if (candidate.trial.outcome == Outcome::ok) return candidate;
  attempt.record(candidate, {});
  return std::nullopt;
}

// It runs from its stored binary and plan if it can, under this campaign's workspace limit.
std::optional<Candidate> previous_winner(Attempt& attempt, const db::Shipped& winner) {
  if (winner.kernel.atomics && attempt.context.deterministic) return std::nullopt;
  Node plan = runtime::read_tree(winner.kernel.plan);
  for (Node& part : plan.children) {
    if (part.is("max_workspace")) part.children = {literal(*attempt.context.max_workspace)};
  }
  const TestCase call =
      problem_cases(*attempt.run.campaign.operation, attempt.context.problem, 0)[0];
  if (std::string why; !admits(plan, call, attempt.context.target.sm_count, &why)) {
    attempt.run.progress.say("warning: the previous winner is left out: " + why);
    return std::nullopt;
  }
  if (!attempt.is_sound(winner)) return rebuilt(attempt, winner.trial);
  return Candidate{winner.trial,
                   {.executable = {to_notation(plan),
                                   db::binary(attempt.run.database, winner.kernel.binary_hash)}},
                   winner.kernel.atomics};
}

// The race's samples chose the leader, so they flatter it. These do not.
Measurement confirm(Attempt& attempt, const Candidate& leader, double ms) {
  Evaluator& evaluator = attempt.evaluator;
  Verdict verdict = evaluator.audit(leader.runnable, ms, !leader.atomics);
  if (!verdict.ok()) return {verdict};
  const Integer calls = calls_per_sample(ms);
  // Inspecting an expensive sample costs less than taking another for the purpose.
  const bool is_expensive = evaluator.is_expensive(ms);
  const Sampler sample = [&](std::size_t) {
    verdict = evaluator.sample_to_report(leader.runnable, calls, is_expensive);
    return verdict.ok() ? std::optional(verdict.ms) : std::nullopt;
  };
  attempt.run.session.rest();
  const SampleSeries series = take_turns(1, sample, effort(attempt, ms).fresh_samples)[0];
  if (!series.failed && !is_expensive) verdict = evaluator.sample(leader.runnable, calls, true);
  return {verdict, series.samples};
}

// Each candidate's trial comes with its earlier time.
std::optional<db::Trial> run_heat(Attempt& attempt, std::vector<Candidate>& heat,
                                  std::vector<db::Trial> previous) {
  const Turn turn = attempt.evaluator.take_turn();
  double best_ms = INFINITY;
  for (const Candidate& candidate : heat) best_ms = std::min(best_ms, *candidate.trial.ms);
  std::vector<Verdict> verdicts(heat.size());
  // Even a loser's time must be that of a right answer, at this size.
  std::vector<bool> unchecked(heat.size(), attempt.evaluator.ranks_on_proxy());
  const Sampler sample = [&](std::size_t index) {
    // Rivals take equally many calls. One that is far behind takes fewer, or it would time out.
    const Integer calls = calls_per_sample(std::max(best_ms, *heat[index].trial.ms / 2));
    verdicts[index] = attempt.evaluator.sample(heat[index].runnable, calls, unchecked[index]);
    unchecked[index] = false;
    return verdicts[index].ok() ? std::optional(verdicts[index].ms) : std::nullopt;
  };
  const RaceResult raced = race(heat.size(), sample, effort(attempt, best_ms).race);

  std::optional<std::size_t> winner;
  std::vector<Measurement> results;
  for (std::size_t index = 0; index < heat.size(); ++index) {
    results.push_back({verdicts[index], raced.series[index].samples});
  }
  for (const std::size_t index : raced.order) {
    results[index] = confirm(attempt, heat[index], estimate(results[index].samples).median);
    if (!results[index].verdict.ok()) continue;
    winner = index;
    break;
  }
  for (std::size_t index = 0; index < heat.size(); ++index) {
    if (index != winner) attempt.record(heat[index], results[index]);
  }
  if (!winner) return std::nullopt;
  // One that failed was not beaten: it is withdrawn, and is back if it passes a retry.
  for (const db::Trial& failure : attempt.failures) {
    std::erase_if(previous, [&](const db::Trial& each) { return same_variant(each, failure); });
  }
  attempt.ship(heat[*winner], results[*winner], previous);
  return heat[*winner].trial;
}

// Variants that share a binary differ only in how they are launched, and often hardly at all. They
// must not crowd out a different kernel, which may do better on a hot card than it screened.
void fill_heat(Attempt& attempt, std::list<Screened>& waiting, std::vector<Candidate>& heat) {
  if (waiting.empty()) return;
  const std::size_t heat_size = effort(attempt, waiting.front().ms).heat_size;
  const std::size_t full = heat.size() + heat_size;
  const double slowest_ms = heat_spread * waiting.front().ms;
  // A resumed campaign may find the cache empty, and the loop below asks for one binary at a time.
  std::for_each_n(waiting.begin(), std::min(waiting.size(), 3 * heat_size),
                  [&](const Screened& each) {
                    if (each.ms <= slowest_ms) attempt.order(each.variant);
                  });
  std::map<std::string, std::size_t> entries;  // By binary.
  for (auto next = waiting.begin();
       next != waiting.end() && next->ms <= slowest_ms && heat.size() < full;) {
    Candidate candidate = attempt.receive(attempt.order(next->variant), db::Stage::final);
    candidate.trial.ms = next->ms;
    if (candidate.trial.outcome != Outcome::ok) {
      attempt.record(candidate, {});
    } else if (++entries[candidate.runnable.executable.image] <= most_with_one_binary) {
      heat.push_back(std::move(candidate));
    } else {
      ++next;
      continue;
    }
    next = waiting.erase(next);
  }
}

}  // namespace

std::optional<db::Trial> run_final(Attempt& attempt, const std::vector<Screened>& screened) {
  std::list<Screened> waiting(screened.begin(), screened.end());
  std::vector<Candidate> heat;
  std::vector<db::Trial> previous;
  for (const db::Shipped& winner : attempt.stored(db::Stage::final)) {
    const db::Trial& won = winner.trial;
    const auto is_it = [&](const db::Trial& each) { return same_variant(each, won); };
    if (std::ranges::any_of(previous, is_it)) continue;
    previous.push_back(won);
    const std::optional<Candidate> candidate = previous_winner(attempt, winner);
    if (!candidate) continue;
    heat.push_back(*candidate);
    attempt.evaluator.note_time(*won.ms);
    waiting.remove_if([&](const Screened& each) {
      return won.source_hash == each.variant.family->hash &&
             won.parameters == each.variant.parameters();
    });
  }
  // If a whole heat fails its audits, the next fastest get their turn.
  for (; !waiting.empty() || !heat.empty(); heat.clear()) {
    fill_heat(attempt, waiting, heat);
    if (auto winner = run_heat(attempt, heat, previous)) return winner;
  }
  return std::nullopt;
}

}  // namespace tilesmith
