#include "tuner/bench/bench.hpp"

#include <fmt/format.h>

#include <deque>

#include "db/schema.hpp"
#include "db/store.hpp"
#include "support/units.hpp"

namespace tilesmith {
namespace {

struct WinnerSet {
  WinnerSet(const std::string& path, const Operation& operation)
      : database(db::open_existing(path)),
        catalog(database, stored_operation(database, operation.name()), &operation) {}

  const db::Connection database;
  const Catalog catalog;
};

// A database that cannot be written must not cost the user the table.
void store(const db::Connection& database, const KernelQuery& query, const BenchedProblem& benched,
           Reporter& reporter) {
  const db::Trial& trial = benched.kernels[0].entry.trial;
  const VendorComparison& times = benched.vendor;
  try {
    db::add_comparison(database, {trial.problem.operation, query.problem, query.device.name,
                                  query.device.sm_count, query.timing, trial.variant(), times.ms,
                                  times.default_ms, times.best_ms, times.best_name});
  } catch (const db::Error& error) {
    reporter.warn(fmt::format("the times are not stored: {}", error.what()));
  }
}

BenchedProblem bench_problem(DeviceSession& session, const Operation& operation,
                             const Scope& problem, const std::deque<WinnerSet>& winner_sets,
                             Reporter& reporter) {
  const std::string key = problem_key(operation.signature, problem);
  const KernelQuery query{key, session.device().identity, name(session.settings.timing)};
  BenchedProblem result;
  Named<Runnable> runnables;
  for (const auto& [database, catalog] : winner_sets) {
    const ResolvedKernel kernel = require_kernel(database, catalog, query);
    if (kernel.entry.general() || !kernel.entry.serves(query.timing)) {
      reporter.note(
          fmt::format("{}: no winner of this timing mode in {} admits it", key, database.path()));
    }
    result.kernels.push_back(kernel);
    runnables.emplace_back("the winner in " + database.path(),
                           Runnable{.executable = kernel.executable});
  }
  Evaluator evaluator(session, operation, problem);
  result.flops = evaluator.flops();
  result.bytes = evaluator.bytes();
  result.floor_ms = evaluator.floor_ms();
  if (runnables.size() > 1) {
    result.ms = compare_winners(evaluator, runnables);
  } else {
    result.vendor = compare_with_vendor(evaluator, runnables[0].second);
    result.ms = {result.vendor.ms};
    store(winner_sets[0].database, query, result, reporter);
    if (session.settings.timing == Timing::after_writer) {
      evaluator.time_as(Timing::cold);
      result.back_to_back = compare_with_vendor(evaluator, runnables[0].second);
    }
  }
  reporter.note(fmt::format("{}: {}", key, format_time(result.ms[0])));
  if (const VendorComparison& vendor = result.vendor; !vendor.remark.empty()) {
    reporter.note(
        fmt::format("  {} is outside the tolerance: {}", vendor.best_name, vendor.remark));
  }
  return result;
}

}  // namespace

std::vector<BenchedProblem> bench(const Campaign& campaign,
                                  const std::vector<std::string>& databases, Reporter& reporter,
                                  const std::stop_token& stop) {
  if (!campaign.pinned.empty()) {
    throw InputError(
        {}, "bench times the stored winners, so it cannot pin " + campaign.pinned.begin()->first);
  }
  const Operation& operation = *campaign.operation;
  std::deque<WinnerSet> winner_sets;
  for (const std::string& path : databases) winner_sets.emplace_back(path, operation);
  DeviceSession session(campaign.measure, reporter, stop);
  reporter.note(fmt::format("Timing on {}, in the mode {}, driver {}",
                            session.device().identity.name, name(campaign.measure.timing),
                            session.device().driver));
  std::vector<BenchedProblem> results;
  for (const Scope& problem : campaign.problems) {
    try {
      results.push_back(bench_problem(session, operation, problem, winner_sets, reporter));
    } catch (const JobError& error) {
      reporter.note(fmt::format("{}: {}", problem_key(operation.signature, problem), error.what()));
    }
  }
  return results;
}

}  // namespace tilesmith
