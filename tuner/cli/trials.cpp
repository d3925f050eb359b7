#include <map>

#include "db/schema.hpp"
#include "tuner/cli/results.hpp"

namespace tilesmith {
namespace {

struct Options {
  std::string operation;
  std::vector<std::string> fields;
  QueryOptions query;
  Format format = Format::table;
};

Row trial_row(const db::LoggedTrial& logged, const std::string& stale) {
  const auto& [conditions, trial] = logged;
  return Row()
      .detail("operation", trial.problem.operation)
      .show("problem", trial.problem.key)
      .detail("device", conditions.device.name)
      .detail("timing", conditions.timing)
      .show("stage", std::string(db::name(trial.stage)))
      .show("outcome", std::string(db::name(trial.outcome)))
      .show("ms", trial.ms)
      .show("stale", stale)
      .show("family", trial.family)
      .show("parameters", trial.parameters)
      .show("reason", trial.reason)
      .detail("registers", trial.resources.registers)
      .detail("spill_bytes", trial.resources.spill_bytes)
      .detail("shared_bytes", trial.resources.shared_bytes)
      .detail("driver", conditions.driver)
      .detail("compiler", conditions.compiler)
      .detail("source_hash", trial.source_hash)
      .details(trial.problem.key)
      .details(trial.parameters);
}

int run_trials(const Options& options) {
  const std::vector<Setting> settings = read_settings(options.fields);
  const Filter filter(options.query);
  const db::Connection database = db::open_existing(options.query.database);
  const std::string operation = stored_operation(database, options.operation);
  const Signature signature = stored_signature(database, operation);
  const Scope fields = read_fields(signature, settings);
  std::map<std::string, std::string> stale;
  std::vector<Row> rows;
  for (const db::Problem& stored : db::problems(database, operation)) {
    const std::optional<Scope> problem = try_problem_from_key(signature, stored.key);
    if (!fields.empty() && !(problem && matches(*problem, fields))) continue;
    for (const db::LoggedTrial& logged : db::trials(database, stored)) {
      if (!filter.admits(logged.conditions)) continue;
      const std::string& hash = logged.trial.source_hash;
      if (!stale.contains(hash))
        stale[hash] = staleness(find_drift(db::source(database, hash).files));
      rows.push_back(trial_row(logged, stale[hash]));
    }
  }
  print(rows, options.format);
  if (rows.empty()) throw filter.nothing("trial that matches");
  return 0;
}

}  // namespace

void trials_command(Command& command) {
  Options& options = command.runs(run_trials);
  command
      .about("Show every attempt, with the reason for each failure",
             {"tilesmith trials gemm m=16 n=2048 k=8192",
              "tilesmith trials gemm --format csv > trials.csv"})
      .argument("OPERATION", options.operation, "The operation")
      .arguments("NAME=VALUE", options.fields, "Only problems with these values");
  options.query.add(command);
  add_format(command, options.format);
}

}  // namespace tilesmith
