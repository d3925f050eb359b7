#include "tuner/campaign/tune.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <numeric>

#include "db/schema.hpp"
#include "generator/space.hpp"
#include "tuner/campaign/fallback.hpp"
#include "tuner/campaign/final.hpp"
#include "tuner/campaign/quantity.hpp"
#include "tuner/process/interrupt.hpp"

namespace tilesmith {
namespace {

// Each kind of failure, with its count and its first example.
std::string why_nothing_won(const std::vector<db::Trial>& failures) {
  std::map<Outcome, std::vector<const db::Trial*>> kinds;
  for (const db::Trial& trial : failures) kinds[trial.outcome].push_back(&trial);
  std::string text = "every variant tried failed";
  for (const auto& [outcome, trials] : kinds) {
    const std::string& reason = trials[0]->reason;
    text += fmt::format("\n  {} {}, such as {}: {}", trials.size(), db::name(outcome),
                        trials[0]->variant(), reason.substr(0, reason.find('\n')));
  }
  return text;
}

// Returns whether the problem got a winner.
bool tune_problem(const Run& run, std::size_t index) {
  const Campaign& campaign = run.campaign;
  const Scope& problem = campaign.problems[index];
  const std::string title = fmt::format("[{}/{}] {}", index + 1, campaign.problems.size(),
                                        problem_key(campaign.operation->signature, problem));
  std::optional<Seconds> later;
  if (campaign.budget.time) later = *campaign.budget.time * (campaign.problems.size() - index - 1);
  Progress::State& state = run.progress.state = {.problem = title, .stage = "preparing"};
  try {
    Attempt attempt(run, problem);
    state.stage = "searching";
    const std::vector<Screened> screened = search(attempt, later);
    state.stage = "final race";
    const std::optional<db::Trial> winner = run_final(attempt, screened);
    if (!winner) {
      const std::string why = why_nothing_won(attempt.failures);
      check_stand_in(attempt);
      throw JobError(why);
    }
    provide_general_variant(attempt);
    run.progress.say(fmt::format("{}: {} after {}: {}", title, format_time(*winner->ms),
                                 state.tally(), winner->variant()));
    return true;
  } catch (const JobError& error) {
    run.progress.say(fmt::format("{}: no winner: {}", title, error.what()));
    return false;
  }
}

// A later problem may prove an earlier one's winner wrong. Such a problem goes round again, which
// costs only its final race.
std::vector<std::string> tune_problems(const Run& run) {
  const Campaign& campaign = run.campaign;
  std::vector<std::size_t> waiting(campaign.problems.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  std::map<std::string, std::size_t> won;
  while (!waiting.empty()) {
    for (const std::size_t index : std::exchange(waiting, {})) {
      if (!tune_problem(run, index)) continue;
      won[problem_key(campaign.operation->signature, campaign.problems[index])] = index;
    }
    run.store.flush();
    auto unseated = won;
    for (const db::Shipped& each : db::shipped(run.database, campaign.operation->name())) {
      if (!each.general() && each.conditions.device == run.laboratory.device().identity &&
          each.conditions.timing == campaign.measure.timing()) {
        unseated.erase(each.trial.problem.key);
      }
    }
    for (const auto& [key, index] : unseated) {
      run.progress.say(key + ": its winner was wrong at another size; racing again");
      won.erase(key);
      waiting.push_back(index);
    }
  }
  std::vector<std::string> keys;
  keys.reserve(won.size());
  for (const auto& entry : won) keys.push_back(entry.first);
  return keys;
}

// Meets the mistakes in users' files now, before anything is stored. What only the variants of a
// later problem would show has to wait, since listing every space takes too long.
void rehearse(const Campaign& campaign, Laboratory& laboratory) {
  const Operation& operation = *campaign.operation;
  for (const Scope& problem : campaign.problems) awkward_cases(operation, problem, 0);
  const Situation first = laboratory.situation(operation, campaign.problems[0]);
  laboratory.build(operation.reference, first, "reference");
  for (const Family* family : campaign.families) {
    const Space space = list_space(*family, first, campaign.pinned);
    if (space.choices.empty()) continue;
    instantiate(family->program, Variant{family, space.choices[0]}.values(), first);
  }
}

}  // namespace

TuneResult tune(const Campaign& campaign, const std::string& database_path) {
  // A file that cannot serve is refused before anything slow. A new one is made only once the
  // device has opened and the reference has compiled.
  std::optional<db::Connection> database;
  if (std::filesystem::exists(database_path)) database = db::open_or_create(database_path);
  catch_interrupts();
  Progress progress;
  std::optional<db::Store> store;
  Laboratory laboratory(campaign.measure, [&] {
    throw_if_interrupted();
    progress.refresh();
    if (store) store->flush_if_due();
  });
  const Operation& operation = *campaign.operation;
  rehearse(campaign, laboratory);

  if (!database) database = db::open_or_create(database_path);
  const db::Conditions conditions = laboratory.conditions();
  store.emplace(*database, conditions, TILESMITH_VERSION, campaign.measure.seed);
  for (const Family& family : operation.families) {
    store->add_source({family.hash, operation.name(), family.name, operation.signature_notation,
                       family.files, user_hash(operation.files)});
  }
  progress.say(fmt::format("Tuning {} on {} ({}) with {}", operation.name(), conditions.device.name,
                           conditions.device.architecture, conditions.compiler));
  try {
    return {conditions, tune_problems({campaign, laboratory, *database, *store, progress})};
  } catch (const Interrupted&) {
    store->flush();
    const Progress::State& state = progress.state;
    progress.say(fmt::format("{}: stopped after {}{}. The same command resumes.", state.problem,
                             state.tally(),
                             state.best_ms ? ", best " + format_time(*state.best_ms) : ""));
    throw;
  } catch (const std::exception&) {
    store->flush();
    throw;
  }
}

}  // namespace tilesmith
