#include <fmt/format.h>

#include <deque>

#include "db/comparisons.hpp"
#include "db/schema.hpp"
#include "support/units.hpp"
#include "tuner/bench/comparison.hpp"
#include "tuner/cli/progress.hpp"
#include "tuner/cli/results.hpp"
#include "tuner/measure/statistics.hpp"

namespace tilesmith {
namespace {

struct Options {
  CampaignOptions campaign;
  std::string database;
  std::vector<std::string> against;
  Format format = Format::table;
};

// A database's winners.
struct WinnerSet {
  WinnerSet(const std::string& path, const Operation& operation)
      : database(db::open_existing(path)),
        catalog(database, stored_operation(database, operation.name()), &operation) {}

  const Catalog::Entry& choose(const std::string& key, const DeviceSession& session) const {
    const Catalog::Entry* entry =
        catalog.choose(problem_from_key(catalog.signature, key), session.device().identity,
                       session.settings.timing());
    if (entry != nullptr) return *entry;
    throw JobError(fmt::format("no current winner in {} serves it on this device; tune it first",
                               database.path()));
  }

  Runnable runnable(const Catalog::Entry& entry) const {
    return {.executable = {entry.kernel.plan, db::binary(database, entry.kernel.binary_hash)}};
  }

  const db::Connection database;
  const Catalog catalog;
};

// Each column that has a geometric mean, with its values so far.
using Ratios = std::map<std::string, std::vector<double>>;

Row bench_row(const Catalog& catalog, const Catalog::Entry& entry, const Scope& problem,
              const Evaluator& evaluator, const VendorComparison& times, Ratios& ratios) {
  const auto over_ours = [&](const char* column, std::optional<double> ms) -> std::optional<Value> {
    if (!ms) return std::nullopt;
    return ratios[column].emplace_back(*ms / times.ms);
  };
  const std::string key = problem_key(catalog.signature, problem);
  Row row;
  row.show("problem", key)
      .show("match", match_name(entry, problem))
      .show("ms", times.ms)
      .show("tflops", evaluator.flops() / times.ms / 1e9)
      .show("gb_per_s", evaluator.bytes() / times.ms / 1e6)
      .show_if(times.has_choice, "vendor_default_ms", times.default_ms)
      .show("vendor_best_ms", times.best_ms)
      .show("ratio", over_ours("ratio", times.best_ms))
      .detail("ratio_to_default", over_ours("ratio_to_default", times.default_ms));
  if (times.copy_ms) {
    row.show("copy_ms", times.copy_ms).show("of_copy", over_ours("of_copy", times.copy_ms));
  }
  // With no rival, the floor is all that there is to compare with.
  return row.show_if(!times.best_ms, "floor_ms", evaluator.floor_ms())
      .show("of_floor", over_ours("of_floor", evaluator.floor_ms()))
      .detail("vendor_best", times.best_name)
      .show("family", entry.trial.family)
      .detail("parameters", entry.trial.parameters)
      .details(key);
}

// All databases' winners take turns. There is a row for each but the first, which is ours.
std::vector<Row> duel_rows(const std::deque<WinnerSet>& winner_sets, const std::string& key,
                           const Scope& problem, const DeviceSession& session, Evaluator& evaluator,
                           Ratios& ratios) {
  std::vector<const Catalog::Entry*> entries;
  Named<Runnable> runnables;
  for (const WinnerSet& winners : winner_sets) {
    entries.push_back(&winners.choose(key, session));
    runnables.emplace_back("the winner in " + winners.database.path(),
                           winners.runnable(*entries.back()));
  }
  const std::vector<double> ms = compare_winners(evaluator, runnables);
  std::vector<Row> rows;
  for (std::size_t i = 1; i < winner_sets.size(); ++i) {
    rows.emplace_back()
        .show("problem", key)
        .show("match", match_name(*entries[0], problem))
        .show("ms", ms[0])
        .show_if(winner_sets.size() > 2, "other", winner_sets[i].database.path())
        .show("other_match", match_name(*entries[i], problem))
        .show("other_ms", ms[i])
        .show("ratio", ratios["ratio"].emplace_back(ms[i] / ms[0]))
        .detail("variant", entries[0]->trial.variant())
        .detail("other_variant", entries[i]->trial.variant())
        .details(key);
  }
  return rows;
}

// For the report. A database that cannot be written must not cost the user the table.
void remember(const db::Connection& database, const db::ComparisonRecord& comparison) {
  try {
    db::add_comparison(database, comparison);
  } catch (const db::Error& error) {
    warn(fmt::format("the times are not stored: {}", error.what()));
  }
}

int run_bench(const Options& options) {
  const Campaign campaign = options.campaign.read();
  if (!campaign.pinned.empty()) {
    throw InputError(
        {}, "bench times the stored winners, so it cannot pin " + campaign.pinned.begin()->first);
  }
  std::deque<WinnerSet> winner_sets;
  const WinnerSet& ours = winner_sets.emplace_back(options.database, *campaign.operation);
  for (const std::string& path : options.against)
    winner_sets.emplace_back(path, *campaign.operation);
  DeviceSession session(campaign.measure, [] {});
  const db::DeviceModel device = session.device().identity;
  Progress progress;
  progress.say(fmt::format("Timing on {}, {} inputs, driver {}", device.name,
                           campaign.measure.timing(), session.device().driver));

  std::vector<Row> rows;
  Ratios ratios;
  std::size_t missing = 0;
  for (const Scope& problem : campaign.problems) {
    const std::string key = problem_key(campaign.operation->signature, problem);
    try {
      const Catalog::Entry& entry = ours.choose(key, session);
      if (entry.general()) progress.say(key + ": no winner of this timing mode admits it");
      Evaluator evaluator(session, *campaign.operation, problem);
      if (winner_sets.size() > 1) {
        std::ranges::move(duel_rows(winner_sets, key, problem, session, evaluator, ratios),
                          std::back_inserter(rows));
        progress.say(key + ": timed");
        continue;
      }
      const VendorComparison times = compare_with_vendor(evaluator, ours.runnable(entry));
      rows.push_back(bench_row(ours.catalog, entry, problem, evaluator, times, ratios));
      progress.say(fmt::format("{}: {}", key, format_time(times.ms)));
      remember(ours.database, {ours.catalog.signature.name, key, device.name, device.sm_count,
                               campaign.measure.timing(), entry.trial.variant(), times.ms,
                               times.default_ms, times.best_ms, times.best_name});
      if (!times.remark.empty()) {
        progress.say(
            fmt::format("  {} is outside the tolerance: {}", times.best_name, times.remark));
      }
    } catch (const JobError& error) {
      progress.say(fmt::format("{}: {}", key, error.what()));
      ++missing;
    }
  }
  if (!rows.empty() && !ratios.contains("ratio")) {
    progress.say(fmt::format("There is no vendor library to time beside {} on this device",
                             campaign.operation->name()));
  }
  if (!rows.empty()) {
    Row& mean = rows.emplace_back().show("problem", "geometric mean");
    for (const auto& [column, values] : ratios) {
      mean.show_if(column != "ratio_to_default", column, geometric_mean(values));
    }
  }
  print(rows, options.format);
  if (missing > 0) throw JobError(fmt::format("{} problem(s) could not be timed", missing));
  return 0;
}

}  // namespace

void bench_command(Command& command) {
  Options& options = command.runs(run_bench);
  command.about("Time the winners in turns with the vendor library",
                {"tilesmith bench configs/gemm-splitk.yaml",
                 "tilesmith bench gemm m=16 n=2048 k=8192 --format csv"});
  options.campaign.add_problems(command);
  options.campaign.add_measuring(command);
  add_database(command, options.database);
  command.repeated(
      "--against", "FILE",
      "Another database, whose winners take the vendor library's place. May be repeated",
      [&options](const std::string& path) { options.against.push_back(path); });
  add_format(command, options.format);
}

}  // namespace tilesmith
