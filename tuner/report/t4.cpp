// Trials as T4, the results format that Kernel Tuner, KTT and BAT share.
#include <nlohmann/json.hpp>

#include "generator/manifest/symbol_table.hpp"
#include "tuner/report/report.hpp"

namespace tilesmith {
namespace {

using OrderedJson = nlohmann::ordered_json;

const char* invalidity(db::Outcome outcome) {
  switch (outcome) {
    case db::Outcome::ok: return "correct";
    case db::Outcome::compile_error: return "compile";
    case db::Outcome::wrong_result: return "correctness";
    case db::Outcome::timeout: return "timeout";
    default: return "runtime";
  }
}

OrderedJson configuration(const db::Trial& trial, bool with_problem) {
  OrderedJson values{{"family", trial.family}};
  for (const std::string& key : {with_problem ? trial.problem.key : "", trial.parameters}) {
    for (const Setting& setting : split_key(key)) {
      std::visit([&](const auto& value) { values[setting.name] = value; },
                 read_value(setting.text, {}));
    }
  }
  return values;
}

OrderedJson measurements(const db::LoggedTrial& logged) {
  const auto& [conditions, trial] = logged;
  OrderedJson list = OrderedJson::array();
  const auto add = [&](const char* name, const OrderedJson& value, const char* unit = "") {
    list.push_back({{"name", name}, {"value", value}, {"unit", unit}});
  };
  // Kernel Tuner, too, gives a failure a word in place of its time.
  trial.ms ? add("time", *trial.ms, "ms") : add("time", db::name(trial.outcome));
  if (const auto& registers = trial.resources.registers) add("registers", *registers);
  if (!trial.reason.empty()) add("reason", trial.reason);
  add("problem", trial.problem.key);
  add("device", conditions.device.name);
  add("timing", conditions.timing);
  add("stage", db::name(trial.stage));
  return list;
}

}  // namespace

std::size_t write_t4(const Selection& selection, const std::vector<db::Problem>& problems,
                     const std::function<void(const std::string&)>& write) {
  std::size_t count = 0;
  for (const db::Problem& problem : problems) {
    std::string text;  // Written once the lock is gone, since `write` may wait for a reader.
    // While this is open, no writer can change the trials that it lies beside.
    db::Statement extras = selection.database.query(
        "SELECT recorded_at, samples FROM trial_log WHERE operation = ? AND problem = ? "
        "ORDER BY id",
        problem.operation, problem.key);
    extras.step();
    db::for_each_trial(selection.database, problem, [&](const db::LoggedTrial& logged) {
      const db::Trial& trial = logged.trial;
      const bool passed = trial.outcome == db::Outcome::ok;
      if (selection.admits(logged.conditions) && (trial.ms || !passed)) {
        const OrderedJson result{{"timestamp", extras.text()},
                                 {"configuration", configuration(trial, problems.size() > 1)},
                                 {"times", {{"runtimes", OrderedJson::parse(extras.text())}}},
                                 {"invalidity", invalidity(trial.outcome)},
                                 {"correctness", passed ? 1 : 0},
                                 {"objectives", OrderedJson::array({"time"})},
                                 {"measurements", measurements(logged)}};
        text += count++ == 0 ? R"({"schema_version": "1.0.0", "results": [)" : ",";
        text += '\n' + result.dump(1, ' ', false, OrderedJson::error_handler_t::replace);
      }
      extras.step();
    });
    write(text);
  }
  if (count > 0) write("\n]}\n");
  return count;
}

}  // namespace tilesmith
