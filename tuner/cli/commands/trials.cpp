#include <map>
#include <sstream>

#include "tuner/catalog/catalog.hpp"
#include "tuner/cli/options.hpp"
#include "tuner/formats/t4.hpp"

namespace tilesmith {
namespace {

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

// Returns how many there were.
std::size_t print_trials(const Selection& selection, const std::vector<db::Problem>& problems,
                         const std::string& stage, const std::vector<std::string>& columns,
                         Format format) {
  std::size_t count = 0;
  std::map<std::string, std::string> stale;
  const RowSource rows = [&](const auto& visit) {
    count = 0;
    selection.for_each_trial(problems, [&](const db::LoggedTrial& logged) {
      if (!stage.empty() && db::name(logged.trial.stage) != stage) return;
      const std::string& hash = logged.trial.source_hash;
      if (!stale.contains(hash))
        stale[hash] = staleness(find_drift(db::source(selection.database, hash).files));
      ++count;
      visit(trial_row(logged, stale[hash]));
    });
  };
  render(columns.empty() ? rows : select_columns(rows, columns), format, print_text);
  return count;
}

}  // namespace

int trials_command(Command& command) {
  QueryOptions query;
  std::string stage;  // Empty for all.
  std::vector<std::string> columns;
  std::string format;
  command
      .examples({"tilesmith trials gemm m=16 n=2048 k=8192",
                 "tilesmith trials gemm --format csv > trials.csv",
                 "tilesmith trials gemm m=16 --columns n,k,family,split_k,ms"})
      .argument("OPERATION", query.operation, "The operation")
      .arguments("NAME=VALUE", query.fields, "Only problems with these values");
  query.add_filter(command);
  command
      .choice("--stage", stage, {db::stage_names.begin(), db::stage_names.end()},
              "Only trials of this stage")
      .option("--columns", "A,B,...", "Only these, of all that CSV has",
              [&](const std::string& text) {
                std::istringstream list(text + ",");
                for (std::string name; std::getline(list >> std::ws, name, ',');)
                  columns.push_back(name);
              })
      .choice("--format", format, {"table", "json", "csv", "t4"},
              "How to print the results (table)")
      .parse();

  const bool t4 = format == "t4";
  if (t4 && !columns.empty()) throw InputError({"--columns"}, "T4 has no columns");
  if (t4 && !stage.empty()) throw InputError({"--stage"}, "T4 has no stages");
  const Selection selection = query.open();
  const std::vector<db::Problem> problems = selection.problems(query.operation);
  const auto admits = [&](const db::Conditions& each) { return selection.admits(each); };
  const std::size_t count =
      t4 ? write_t4(selection.database, problems, admits, print_text)
         : print_trials(selection, problems, stage, columns, format_named(format));
  if (count == 0) throw selection.nothing("trial that matches");
  return 0;
}

}  // namespace tilesmith
