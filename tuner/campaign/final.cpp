// The second stage: the race that decides what ships.
#include <algorithm>
#include <list>
#include <map>

#include "runtime/notation.hpp"
#include "tuner/campaign/stages.hpp"
#include "tuner/measure/race.hpp"

namespace tilesmith {
namespace {

// For calls that take `ms`.
const FinalEffort& effort(const ProblemRun& problem_run, double ms) {
  return problem_run.evaluator.is_expensive(ms) ? expensive_final : usual_final;
}

// With its earlier time. If it no longer builds, that is recorded.
std::optional<Candidate> finalist(ProblemRun& problem_run, const Screened& screened) {
  Candidate candidate =
      problem_run.receive(problem_run.start_build(screened.variant), db::Stage::final);
  candidate.trial.ms = screened.ms;
  if (candidate.trial.outcome == Outcome::ok) return candidate;
  problem_run.record(candidate, {});
  return std::nullopt;
}

// It runs from its stored binary and plan if it can, under this campaign's workspace limit.
std::optional<Candidate> previous_winner(ProblemRun& problem_run, const db::Shipped& winner) {
  if (!problem_run.allows(winner.kernel.atomics)) return std::nullopt;
  Node plan = runtime::read_tree(winner.kernel.plan);
  for (Node& part : plan.children) {
    if (part.is("max_workspace")) part.children = {literal(*problem_run.context.max_workspace)};
  }
  const TestCase call = problem_cases(problem_run.operation, problem_run.context.problem, 0)[0];
  if (std::string why; !admits(plan, call, problem_run.context.target.sm_count, &why)) {
    problem_run.run.reporter.warn("the previous winner is left out: " + why);
    return std::nullopt;
  }
  const db::Trial& won = winner.trial;
  if (problem_run.is_sound(winner)) {
    const std::string image = db::binary(problem_run.run.database, winner.kernel.binary_hash);
    return Candidate{won, {.executable = {to_notation(plan), image}}, winner.kernel.atomics};
  }
  const auto variant = stored_variant(problem_run.operation, won.source_hash, won.parameters);
  return variant ? finalist(problem_run, {*variant, *won.ms}) : std::nullopt;
}

// The race's samples chose the leader, so they flatter it. These do not.
Measurement confirm(ProblemRun& problem_run, const Candidate& leader, double ms) {
  Evaluator& evaluator = problem_run.evaluator;
  const Verdict verdict = evaluator.audit(leader.runnable, ms, !leader.atomics);
  if (!verdict.ok()) return {verdict};
  const Integer calls = calls_per_sample(ms);
  // Inspecting an expensive sample costs less than taking another for the purpose.
  const bool is_expensive = evaluator.is_expensive(ms);
  const Sampler sample = [&](std::size_t) {
    return evaluator.sample_to_report(leader.runnable, calls, is_expensive);
  };
  problem_run.run.session.rest();
  Measurement fresh = take_turns(1, sample, effort(problem_run, ms).fresh_samples)[0];
  if (fresh.ok() && !is_expensive) fresh.verdict = evaluator.sample(leader.runnable, calls, true);
  return fresh;
}

// Each candidate's trial comes with its earlier time.
std::optional<db::Trial> race_finalists(ProblemRun& problem_run, std::vector<Candidate>& finalists,
                                        std::vector<db::Trial> previous) {
  const Turn turn = problem_run.evaluator.take_turn();
  double best_ms = INFINITY;
  for (const Candidate& candidate : finalists) best_ms = std::min(best_ms, *candidate.trial.ms);
  // Even a loser's time must be that of a right answer, at this size.
  std::vector<bool> unchecked(finalists.size(), problem_run.evaluator.ranks_on_proxy());
  const Sampler sample = [&](std::size_t index) {
    // Rivals take equally many calls. One that is far behind takes fewer, or it would time out.
    const Integer calls = calls_per_sample(std::max(best_ms, *finalists[index].trial.ms / 2));
    const bool inspect = unchecked[index];
    unchecked[index] = false;
    return problem_run.evaluator.sample_to_rank(finalists[index].runnable, calls, inspect);
  };
  auto [results, order] = race(finalists.size(), sample, effort(problem_run, best_ms).race);

  std::optional<std::size_t> winner;
  for (const std::size_t index : order) {
    results[index] = confirm(problem_run, finalists[index], results[index].time().median);
    if (!results[index].ok()) continue;
    winner = index;
    break;
  }
  for (std::size_t index = 0; index < finalists.size(); ++index) {
    if (index != winner) problem_run.record(finalists[index], results[index]);
  }
  if (!winner) return std::nullopt;
  // One that failed was not beaten: it is withdrawn, and is back if it passes a retry.
  for (const db::Trial& failure : problem_run.failures) {
    std::erase_if(previous,
                  [&](const db::Trial& each) { return each.identity() == failure.identity(); });
  }
  problem_run.ship(finalists[*winner], results[*winner], previous);
  return finalists[*winner].trial;
}

// Variants that share a binary differ only in how they are launched, and often hardly at all. They
// must not crowd out a different kernel, which may do better on a hot card than it screened.
void add_finalists(ProblemRun& problem_run, std::list<Screened>& waiting,
                   std::vector<Candidate>& finalists) {
  if (waiting.empty()) return;
  const std::size_t finalist_count = effort(problem_run, waiting.front().ms).finalists;
  const std::size_t full = finalists.size() + finalist_count;
  const double slowest_ms = finalist_spread * waiting.front().ms;
  // A resumed campaign may find the cache empty, and the loop below asks for one binary at a time.
  std::for_each_n(waiting.begin(), std::min(waiting.size(), 3 * finalist_count),
                  [&](const Screened& each) {
                    if (each.ms <= slowest_ms) problem_run.start_build(each.variant);
                  });
  std::map<std::string, std::size_t> entries;  // By binary.
  for (auto next = waiting.begin();
       next != waiting.end() && next->ms <= slowest_ms && finalists.size() < full;) {
    std::optional<Candidate> candidate = finalist(problem_run, *next);
    if (candidate && ++entries[candidate->runnable.executable.image] > most_with_one_binary) {
      ++next;
      continue;
    }
    if (candidate) finalists.push_back(std::move(*candidate));
    next = waiting.erase(next);
  }
}

}  // namespace

std::optional<db::Trial> run_final(ProblemRun& problem_run, const std::vector<Screened>& screened) {
  std::list<Screened> waiting(screened.begin(), screened.end());
  std::vector<Candidate> finalists;
  std::vector<db::Trial> previous;
  for (const db::Shipped& winner : problem_run.stored(db::Stage::final)) {
    const db::Trial& won = winner.trial;
    if (std::ranges::count(previous, won.identity(), &db::Trial::identity) > 0) continue;
    previous.push_back(won);
    const std::optional<Candidate> candidate = previous_winner(problem_run, winner);
    if (!candidate) continue;
    finalists.push_back(*candidate);
    problem_run.evaluator.note_time(*won.ms);
    waiting.remove_if([&](const Screened& each) {
      return won.identity() == std::pair(each.variant.family->hash, each.variant.parameters());
    });
  }
  // If all finalists fail their audits, the next fastest get their turn.
  for (; !waiting.empty() || !finalists.empty(); finalists.clear()) {
    add_finalists(problem_run, waiting, finalists);
    if (auto winner = race_finalists(problem_run, finalists, previous)) return winner;
  }
  return std::nullopt;
}

}  // namespace tilesmith
