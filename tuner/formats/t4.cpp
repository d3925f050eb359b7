#include "tuner/formats/t4.hpp"

#include <nlohmann/json.hpp>

#include "generator/manifest/problem.hpp"
#include "generator/manifest/symbol_table.hpp"

namespace tilesmith {
namespace {

using Json = nlohmann::ordered_json;

const char* invalidity(db::Outcome outcome) {
  switch (outcome) {
    case db::Outcome::ok: return "correct";
    case db::Outcome::compile_error: return "compile";
    case db::Outcome::wrong_result: return "correctness";
    case db::Outcome::timeout: return "timeout";
    default: return "runtime";
  }
}

Json configuration(const db::Trial& trial, bool with_problem) {
  Json values{{"family", trial.family}};
  for (const std::string& key : {with_problem ? trial.problem.key : "", trial.parameters}) {
    for (const Setting& setting : split_key(key)) {
      std::visit([&](const auto& value) { values[setting.name] = value; },
                 read_value(setting.text, {}));
    }
  }
  return values;
}

Json measurements(const db::LoggedTrial& logged) {
  const auto& [conditions, trial] = logged;
  Json list = Json::array();
  const auto add = [&](const char* name, const Json& value, const char* unit = "") {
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

std::size_t write_t4(const db::Connection& database, const std::vector<db::Problem>& problems,
                     const std::function<bool(const db::Conditions&)>& admits,
                     const std::function<void(const std::string&)>& write) {
  std::size_t count = 0;
  for (const db::Problem& problem : problems) {
    std::string text;  // Written once the lock is gone, since `write` may wait for a reader.
    // While this is open, no writer can change the trials that it lies beside.
    db::Statement extras = database.query(
        "SELECT recorded_at, samples FROM trial_log WHERE operation = ? AND problem = ? "
        "ORDER BY id",
        problem.operation, problem.key);
    extras.step();
    db::for_each_trial(database, problem, [&](const db::LoggedTrial& logged) {
      const db::Trial& trial = logged.trial;
      const bool passed = trial.outcome == db::Outcome::ok;
      if (admits(logged.conditions) && (trial.ms || !passed)) {
        const Json result{{"timestamp", extras.text()},
                          {"configuration", configuration(trial, problems.size() > 1)},
                          {"times", {{"runtimes", Json::parse(extras.text())}}},
                          {"invalidity", invalidity(trial.outcome)},
                          {"correctness", passed ? 1 : 0},
                          {"objectives", Json::array({"time"})},
                          {"measurements", measurements(logged)}};
        text += count++ == 0 ? R"({"schema_version": "1.0.0", "results": [)" : ",";
        text += '\n' + result.dump(1, ' ', false, Json::error_handler_t::replace);
      }
      extras.step();
    });
    write(text);
  }
  if (count > 0) write("\n]}\n");
  return count;
}

}  // namespace tilesmith
