// The second stage under the objective `energy`: a survey of the screened variants, and a race.
#include "tuner/campaign/stages.hpp"
#include "tuner/measure/energy_policy.hpp"
#include "tuner/measure/race.hpp"
#include "tuner/search/search_space.hpp"

namespace tilesmith {
namespace {

// Two variants of one family still share its algorithm.
double dissimilarity(const Variant& a, const Variant& b) {
  if (a.family != b.family) return 1;
  return 0.5 * static_cast<double>(differing_parameters(a.config, b.config)) /
         static_cast<double>(std::max<std::size_t>(a.config.size(), 1));
}

// The winner for time is the one to beat, so it is metered first, however it screened.
void lead_with_time_winner(const ProblemRun& problem_run, std::list<Screened>& waiting) {
  for (const db::Shipped& each : db::shipped(problem_run.run.database, problem_run.key.operation)) {
    if (!each.is_winner() || each.trial.problem.key != problem_run.key.key ||
        each.conditions.objective != time_objective || !problem_run.comparable(each.conditions) ||
        each.conditions.timing != name(problem_run.run.campaign.measure.timing)) {
      continue;
    }
    const auto found = std::ranges::find(waiting, each.trial.identity(), &Screened::identity);
    if (found == waiting.end()) continue;
    found->ms = waiting.front().ms;
    waiting.splice(waiting.begin(), waiting, found);
  }
}

class EnergyRace {
 public:
  explicit EnergyRace(ProblemRun& problem_run) : problem_run_(problem_run) {}

  // Returns its energy, unless it fails.
  std::optional<double> enter(Candidate candidate) {
    Measurement brief;
    // Even a loser's energy must be that of a right answer.
    brief.add(evaluator_.meter(candidate.runnable, *candidate.trial.ms, brief_window_ms, true));
    if (!brief.ok()) {
      problem_run_.record(candidate, brief);
      return std::nullopt;
    }
    problem_run_.run.session.worker.unload(candidate.runnable);
    candidates_.push_back(std::move(candidate));
    return results_.emplace_back(std::move(brief)).medians().joules;
  }

  // Enters up to `count` of `waiting`, and takes them out of it.
  void survey(std::list<Screened>& waiting, std::size_t count) {
    const std::vector<Screened> pool(waiting.begin(), waiting.end());
    EnergySurvey choice(transformed(pool, &Screened::ms), [&](std::size_t a, std::size_t b) {
      return dissimilarity(pool[a].variant, pool[b].variant);
    });
    for (std::optional<std::size_t> index; count > 0 && (index = choice.next()); --count) {
      waiting.remove_if([&](const Screened& each) { return each.variant == pool[*index].variant; });
      std::optional<Candidate> candidate = finalist(problem_run_, pool[*index]);
      if (!candidate) continue;
      if (const auto joules = enter(std::move(*candidate))) choice.observe(*index, *joules);
    }
  }

  std::optional<db::Trial> decide(const std::vector<db::Trial>& previous) {
    const Turn turn = evaluator_.take_turn();
    std::optional<std::size_t> winner;
    for (const std::size_t index : ranking()) {
      confirm(index);
      if (!results_[index].ok()) continue;
      winner = index;
      break;
    }
    return conclude_race(problem_run_, candidates_, results_, winner, previous);
  }

 private:
  void measure_in_turns(const std::vector<std::size_t>& indices, const Rounds& rounds) {
    const Sampler sample = [&](std::size_t place) {
      const std::size_t index = indices[place];
      return evaluator_.meter(candidates_[index].runnable, results_[index].time().median,
                              full_window_ms, true);
    };
    const std::vector<Measurement> measured = take_turns(indices.size(), sample, rounds);
    for (std::size_t place = 0; place < indices.size(); ++place) {
      results_[indices[place]] = measured[place];
    }
  }

  // The leaders of the survey in the order of their race, and then the others.
  std::vector<std::size_t> ranking() {
    std::vector<std::size_t> leaders;
    std::vector<std::size_t> others;
    const std::vector<Sample> brief = transformed(results_, &Measurement::medians);
    for (const std::size_t index : thriftiest_first(brief, brief_energy_tie)) {
      const bool leads = leaders.empty() ||
                         (leaders.size() < energy_finalists &&
                          brief[index].joules <= energy_finalist_spread * brief[leaders[0]].joules);
      (leads ? leaders : others).push_back(index);
    }
    if (leaders.size() > 1) measure_in_turns(leaders, energy_race_rounds);
    std::erase_if(leaders, [&](std::size_t index) { return !results_[index].ok(); });
    const auto raced = [&](std::size_t index) { return results_[index].medians(); };
    std::vector<std::size_t> order =
        transformed(thriftiest_first(transformed(leaders, raced), full_energy_tie),
                    [&](std::size_t place) { return leaders[place]; });
    append(order, others);
    return order;
  }

  // The samples that chose it flatter it. Those after its audit do not.
  void confirm(std::size_t index) {
    const Candidate& leader = candidates_[index];
    const double ms = results_[index].time().median;
    const Verdict verdict = evaluator_.audit(leader.runnable, ms, !leader.atomics);
    if (verdict.ok()) return measure_in_turns({index}, reported_energy_rounds);
    results_[index] = {verdict};
  }

  ProblemRun& problem_run_;
  Evaluator& evaluator_ = problem_run_.evaluator;
  std::vector<Candidate> candidates_;
  std::vector<Measurement> results_;
};

}  // namespace

std::optional<db::Trial> run_energy_final(ProblemRun& problem_run,
                                          const std::vector<Screened>& screened) {
  std::list<Screened> waiting(screened.begin(), screened.end());
  std::vector<Candidate> incumbents;
  const std::vector<db::Trial> previous = enter_previous_winners(problem_run, waiting, incumbents);
  lead_with_time_winner(problem_run, waiting);
  const std::size_t count =
      problem_run.run.campaign.strategy == "exhaustive"
          ? screened.size()
          : std::max(least_surveyed, screened.size() / trials_for_each_surveyed);
  // If all fail their audits, the next get their turn.
  for (; !waiting.empty() || !incumbents.empty(); incumbents.clear()) {
    EnergyRace contest(problem_run);
    for (const Candidate& each : incumbents) contest.enter(each);
    contest.survey(waiting, count);
    if (auto winner = contest.decide(previous)) return winner;
  }
  return std::nullopt;
}

}  // namespace tilesmith
