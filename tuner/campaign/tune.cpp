#include "tuner/campaign/tune.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <map>

#include "db/schema.hpp"
#include "generator/space/space.hpp"
#include "runtime/shared_library.hpp"
#include "support/units.hpp"
#include "tuner/campaign/binaries.hpp"
#include "tuner/campaign/fallback.hpp"
#include "tuner/campaign/final.hpp"
#include "tuner/campaign/retry.hpp"
#include "tuner/cli/signals.hpp"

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

// The winner may then be far slower than the search promised.
void warn_of_failed_finalist(const ProblemRun& problem_run) {
  const auto failed = std::ranges::find_if(problem_run.failures, [&](const db::Trial& each) {
    return each.stage == db::Stage::final &&
           problem_run.refutation(each.source_hash, each.parameters) != nullptr;
  });
  if (failed == problem_run.failures.end()) return;
  problem_run.run.progress.say(fmt::format(
      "warning: a finalist failed: {}: {}. If it is not meant for that call, say so with `guards`",
      failed->variant(), failed->reason.substr(0, failed->reason.find('\n'))));
}

// Returns whether the problem got a winner. Throws JobError if the card may be to blame: its worker
// is lost, or it cannot even hold the problem and compute the reference.
bool tune_problem(const Run& run, std::size_t index, std::size_t still_to_come) {
  const Campaign& campaign = run.campaign;
  const Scope& problem = campaign.problems[index];
  const std::string title =
      fmt::format("[{}/{}] {}", index + 1, campaign.problems.size(), campaign.key(index));
  std::optional<Seconds> later;
  if (campaign.budget.time) later = *campaign.budget.time * still_to_come;
  Progress::State& state = run.progress.state = {.problem = title, .stage = "preparing"};
  run.progress.refresh();
  ProblemRun problem_run(run, problem);
  try {
    state.stage = "searching";
    const std::vector<Screened> screened = search(problem_run, later);
    state.stage = "final race";
    const std::optional<db::Trial> winner = run_final(problem_run, screened);
    if (!winner) {
      const std::string why = why_nothing_won(problem_run.failures);
      check_stand_in(problem_run);
      check_sizes_alone(run, problem);
      throw JobError(why);
    }
    warn_of_failed_finalist(problem_run);
    provide_general_variant(problem_run);
    run.progress.say(fmt::format("{}: {} after {}: {}", title, format_time(*winner->ms),
                                 state.tally(), winner->variant()));
    return true;
  } catch (const WorkerLost&) {
    throw;
  } catch (const JobError& error) {
    run.progress.say(fmt::format("{}: no winner: {}", title, error.what()));
    return false;
  }
}

// Meets the mistakes in users' files now, before anything is stored. What only the variants of a
// later problem would show has to wait, since listing every space takes too long.
void preflight(const Campaign& campaign, DeviceSession& session) {
  const Operation& operation = *campaign.operation;
  for (const Scope& problem : campaign.problems) awkward_cases(operation, problem, 0);
  const BuildContext first = session.context(operation, campaign.problems[0]);
  compile_at_start(campaign, session.compilers, first);
  session.build(operation.reference, first,
                operation.caveat.empty() ? "reference" : "default variant");
  for (const Family* family : campaign.families) {
    const Space space = list_space(*family, first, campaign.pinned);
    if (space.configs.empty()) continue;
    instantiate(family->program, Variant{family, space.configs[0]}.values(), first);
  }
}

bool still_opens(const DeviceSession& session) {
  try {
    const Worker probe(session.settings.device, session.heartbeat);
    return true;
  } catch (const runtime::Unavailable&) {
    return false;
  }
}

// Another card has met an error that ends the campaign.
struct Abandoned {};

// All that one card needs. No two threads share any of it.
struct CardContext {
  CardContext(const MeasureSettings& settings, std::string label,
              const std::atomic<bool>& abandoned)
      : progress(std::move(label)), session(settings, [this, &abandoned] {
          throw_if_interrupted();
          if (abandoned) throw Abandoned{};
          progress.refresh();
        }) {}

  void begin_run(const Operation& operation, const std::string& database_path) {
    database = db::open_or_create(database_path);
    const db::Conditions conditions = session.conditions(operation);
    store.emplace(*database, conditions, TILESMITH_VERSION, session.settings.seed);
    for (const Family& family : operation.families) {
      store->add_source({family.hash, operation.name(), family.name, operation.signature_notation,
                         family.files, user_hash(operation.files)});
    }
    progress.say(fmt::format("Tuning {} on {} ({}) with {}", operation.name(),
                             conditions.device.name, conditions.device.architecture,
                             conditions.compiler));
  }

  // For a campaign that ends early. Any thread may call it.
  void keep_what_is_done() {
    try {
      store->flush();
      progress.say_stopped(true);
    } catch (const db::Error&) {
      progress.say_stopped(false);
    }
  }

  Progress progress;
  std::optional<db::Connection> database;
  std::optional<db::Store> store;
  DeviceSession session;
};

// The cards at work on one campaign.
class CampaignRunner {
 public:
  CampaignRunner(const Campaign& campaign, const std::vector<DeviceName>& devices,
                 const std::string& database_path, const OnWin& on_win)
      : campaign_(campaign), on_win_(on_win) {
    const StopDeadline deadline;
    MeasureSettings settings = campaign.measure;
    const auto busy = static_cast<int>(std::min(devices.size(), campaign.problems.size()));
    settings.jobs = (settings.jobs + busy - 1) / busy;
    std::vector<db::DeviceModel> models;
    for (const DeviceName& device : devices) {
      settings.device = device;
      const auto number = device.backend == "host" ? static_cast<int>(models.size()) : device.index;
      const std::string label =
          devices.size() > 1 ? fmt::format("{}:{} ", device.backend, number) : "";
      try {
        cards_.emplace_back(settings, label, abandoned_);
      } catch (const runtime::Unavailable& error) {
        if (cards_.empty() && &device == &devices.back()) throw;
        Progress(label).say(fmt::format("warning: left out: {}", error.what()));
        continue;
      }
      DeviceSession& session = cards_.back().session;
      const db::DeviceModel& model = session.device().identity;
      if (std::ranges::count(models, model) == 0) {
        preflight(campaign, session);
        first_of_model_.push_back(models.size());
      }
      models.push_back(model);
    }
    for (CardContext& card_context : cards_)
      card_context.begin_run(*campaign.operation, database_path);
    const std::string& caveat = campaign.operation->caveat;
    if (!caveat.empty()) cards_[0].progress.say("warning: " + caveat);
    queue_.emplace(models, campaign.problems.size());
    put_unfinished_first();
  }

  TuneResult run() && {
    const StopDeadline deadline([&] {
      for (CardContext& card_context : cards_) card_context.keep_what_is_done();
    });
    for (const std::size_t card : first_of_model_) work(card, &CampaignRunner::retry);
    std::vector<std::future<void>> others;
    for (std::size_t card = 1; card < cards_.size(); ++card) {
      others.push_back(std::async(std::launch::async, &CampaignRunner::work, this, card,
                                  &CampaignRunner::take_problems));
    }
    work(0, &CampaignRunner::take_problems);
    for (std::future<void>& other : others) other.get();
    remove_refuted_wins(*cards_[0].database, campaign_, won_);
    return {std::move(won_), queue_->total()};
  }

 private:
  // A resumed campaign goes on where it stopped, and only then repeats its finished problems'
  // races. Otherwise a job that is pre-empted often enough would never get past those.
  void put_unfinished_first() {
    std::map<std::pair<std::string, std::string>, std::int64_t> raced_at;
    for (const db::Shipped& each : db::shipped(*cards_[0].database, campaign_.operation->name())) {
      if (each.general() || each.conditions.timing != campaign_.measure.timing()) continue;
      raced_at[{each.conditions.device.name, each.trial.problem.key}] = each.id;
    }
    std::vector<std::string> keys;
    for (std::size_t i = 0; i < campaign_.problems.size(); ++i) keys.push_back(campaign_.key(i));
    queue_->order_by([&](const Assignment& each) {
      return raced_at[{each.model.name, keys[each.problem]}];
    });
  }

  void work(std::size_t card, void (CampaignRunner::*task)(std::size_t)) {
    CardContext& card_context = cards_[card];
    try {
      (this->*task)(card);
    } catch (const Abandoned&) {
      card_context.store->flush();
    } catch (const Interrupted&) {
      card_context.keep_what_is_done();
      throw;
    } catch (const InputError&) {
      abandoned_ = true;
      card_context.store->flush();
      throw;
    } catch (...) {
      abandoned_ = true;
      card_context.keep_what_is_done();
      throw;
    }
  }

  Run run_on(CardContext& card_context) const {
    return {campaign_, card_context.session, *card_context.database, *card_context.store,
            card_context.progress};
  }

  void retry(std::size_t card) { retry_failures(run_on(cards_[card])); }

  void take_problems(std::size_t card) {
    CardContext& card_context = cards_[card];
    DeviceSession& session = card_context.session;
    const Run run = run_on(card_context);
    const WorkQueue::Review review = [&] { return races_to_repeat(run); };
    // A card that fails at once must not use up the problems while the others work on their first.
    const auto pass_on = [&](const JobError& error) {
      run.store.flush();
      const char* fate = queue_->hand_over(card) ? "goes to another card" : "no winner";
      run.progress.say(fmt::format("{}: {}: {}", run.progress.state.problem, fate, error.what()));
    };
    while (const auto index = queue_->next(card, review, session.heartbeat)) {
      try {
        const bool won = tune_problem(run, *index, queue_->still_to_come(card));
        run.store.flush();
        if (won) note_win({session.device().identity, *index});
      } catch (const WorkerLost& error) {
        pass_on(error);
        if (!still_opens(session)) {
          run.progress.say("warning: the card no longer opens, and takes no more problems");
          return queue_->retire(card);
        }
      } catch (const JobError& error) {
        pass_on(error);
      }
      run.progress.state = {};
      run.progress.refresh();
    }
    run.progress.say(session.time_report());
  }

  void note_win(const Assignment& win) {
    const std::lock_guard lock(mutex_);
    won_.push_back(win);
    if (on_win_) on_win_(win);
  }

  // Going round again costs only the final race.
  std::vector<Assignment> races_to_repeat(const Run& run) {
    const std::lock_guard lock(mutex_);
    std::vector<Assignment> refuted_wins = remove_refuted_wins(run.database, campaign_, won_);
    for (const Assignment& each : refuted_wins) {
      run.progress.say(campaign_.key(each.problem) +
                       ": its winner was wrong at another size; racing again");
    }
    return refuted_wins;
  }

  const Campaign& campaign_;
  const OnWin& on_win_;
  std::atomic<bool> abandoned_ = false;
  std::deque<CardContext> cards_;
  std::vector<std::size_t> first_of_model_;
  std::optional<WorkQueue> queue_;
  std::mutex mutex_;
  std::vector<Assignment> won_;
};

}  // namespace

TuneResult tune(const Campaign& campaign, const std::vector<DeviceName>& devices,
                const std::string& database_path, const OnWin& on_win) {
  // A file that cannot serve is refused before anything slow. A new one is made only once the
  // devices have opened and the reference has compiled.
  if (std::filesystem::exists(database_path)) db::open_or_create(database_path);
  catch_interrupts();
  return CampaignRunner(campaign, devices, database_path, on_win).run();
}

std::vector<Assignment> remove_refuted_wins(const db::Connection& database,
                                            const Campaign& campaign,
                                            std::vector<Assignment>& won) {
  std::map<std::string, std::vector<db::DeviceModel>> winning_devices;
  for (const db::Shipped& each : db::shipped(database, campaign.operation->name())) {
    if (each.general() || each.conditions.timing != campaign.measure.timing()) continue;
    winning_devices[each.trial.problem.key].push_back(each.conditions.device);
  }
  const auto rest = std::stable_partition(won.begin(), won.end(), [&](const Assignment& each) {
    return std::ranges::count(winning_devices[campaign.key(each.problem)], each.model) > 0;
  });
  std::vector<Assignment> refuted_wins(rest, won.end());
  won.erase(rest, won.end());
  return refuted_wins;
}

}  // namespace tilesmith
