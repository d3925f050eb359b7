#include <fmt/format.h>

#include <map>
#include <sstream>

#include "db/schema.hpp"
#include "tuner/catalog/catalog.hpp"
#include "tuner/cli/options.hpp"
#include "tuner/formats/t4.hpp"

namespace tilesmith {
namespace {

struct Options {
  std::string operation;
  std::vector<std::string> fields;
  QueryOptions query;
  std::string stage;  // Empty for all.
  std::vector<std::string> columns;
  Format format = Format::table;
  bool t4 = false;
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
      .detail("occupancy", trial.resources.occupancy)
      .detail("driver", conditions.driver)
      .detail("compiler", conditions.compiler)
      .detail("source_hash", trial.source_hash)
      .details(trial.problem.key)
      .details(trial.parameters);
}

// It refers to its arguments.
RowSource trial_rows(const db::Connection& database, const std::vector<db::Problem>& problems,
                     const Filter& filter, const std::string& stage) {
  return [&](const auto& visit) {
    std::map<std::string, std::string> stale;
    for (const db::Problem& problem : problems) {
      db::for_each_trial(database, problem, [&](const db::LoggedTrial& logged) {
        if (!filter.admits(logged.conditions)) return;
        if (!stage.empty() && db::name(logged.trial.stage) != stage) return;
        const std::string& hash = logged.trial.source_hash;
        if (!stale.contains(hash))
          stale[hash] = staleness(find_drift(db::source(database, hash).files));
        visit(trial_row(logged, stale[hash]));
      });
    }
  };
}

int run_trials(const Options& options) {
  if (options.t4 && !options.columns.empty()) throw InputError({"--columns"}, "T4 has no columns");
  if (options.t4 && !options.stage.empty()) throw InputError({"--stage"}, "T4 has no stages");
  const std::vector<Setting> settings = read_settings(options.fields);
  const Filter filter = options.query.filter();
  const db::Connection database = db::open_existing(options.query.database);
  const std::string operation = stored_operation(database, options.operation);
  const Signature signature = stored_signature(database, operation);
  const Scope fields = read_fields(signature, settings);
  std::vector<db::Problem> problems = db::problems(database, operation);
  std::erase_if(problems,
                [&](const db::Problem& each) { return !key_matches(signature, each.key, fields); });
  std::size_t count = 0;
  if (options.t4) {
    count = write_t4(
        database, problems, [&](const db::Conditions& each) { return filter.admits(each); },
        [](const std::string& text) { fmt::print("{}", text); });
  } else {
    const RowSource rows = trial_rows(database, problems, filter, options.stage);
    count = print(options.columns.empty() ? rows : select_columns(rows, options.columns),
                  options.format);
  }
  if (count == 0) throw filter.nothing(database, "trial that matches");
  return 0;
}

}  // namespace

void trials_command(Command& command) {
  Options& options = command.runs(run_trials);
  command
      .about("Show every attempt, with the reason for each failure",
             {"tilesmith trials gemm m=16 n=2048 k=8192",
              "tilesmith trials gemm --format csv > trials.csv",
              "tilesmith trials gemm m=16 --columns n,k,family,split_k,ms"})
      .argument("OPERATION", options.operation, "The operation")
      .arguments("NAME=VALUE", options.fields, "Only problems with these values");
  options.query.add(command);
  command
      .choice("--stage", options.stage, {db::stage_names.begin(), db::stage_names.end()},
              "Only trials of this stage")
      .option("--columns", "A,B,...", "Only these, of all that CSV has",
              [&options](const std::string& text) {
                std::istringstream list(text + ",");
                for (std::string name; std::getline(list >> std::ws, name, ',');)
                  options.columns.push_back(name);
              })
      .choice("--format", {"table", "json", "csv", "t4"}, "How to print the results (table)",
              [&options](const std::string& word) {
                options.t4 = word == "t4";
                options.format = format_named(word);
              });
}

}  // namespace tilesmith
