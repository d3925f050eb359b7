#include <algorithm>
#include <set>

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

using Entry = Catalog::Entry;

// With every size given, the question is about one problem, tuned or not. A device and timing mode
// with no winner for it get the nearest, for each set of attributes that `settings` leave open.
std::vector<Row> answers(const Catalog& catalog, const std::vector<const Entry*>& winners,
                         const std::vector<Setting>& settings, bool show_device) {
  const Scope fields = read_fields(catalog.signature, settings);
  Scope attributes_given = fields;
  for (const runtime::Field& field : catalog.signature.fields) {
    if (field.role != Role::attribute) attributes_given.erase(field.name);
  }
  const auto group = [](const Entry* entry) {
    return std::pair(entry->conditions.device.name, entry->conditions.timing);
  };
  std::set<std::pair<std::string, std::string>> tuned;
  std::vector<Row> rows;
  for (const Entry* winner : winners) {
    if (!matches(winner->problem, fields)) continue;
    rows.push_back(winner_row(catalog.signature, *winner, winner->problem, show_device));
    tuned.insert(group(winner));
  }
  const bool every_size =
      std::ranges::all_of(catalog.signature.fields, [&](const runtime::Field& field) {
        return field.role != Role::size || fields.contains(field.name);
      });
  if (!every_size) return rows;
  std::set<std::pair<decltype(tuned)::value_type, std::string>> answered;
  for (const Entry* winner : winners) {
    if (tuned.contains(group(winner)) || !matches(winner->problem, attributes_given)) continue;
    if (!answered.emplace(group(winner), winner->trial.problem.attributes).second) continue;
    std::vector<Setting> all = split_key(winner->trial.problem.attributes);
    all.insert(all.end(), settings.begin(), settings.end());
    const Scope problem = read_problem(catalog.signature, all, {});
    if (const Entry* chosen =
            catalog.choose(problem, winner->conditions.device, winner->conditions.timing)) {
      rows.push_back(winner_row(catalog.signature, *chosen, problem, show_device));
    }
  }
  return rows;
}

int run_best(const Options& options) {
  const std::vector<Setting> settings = read_settings(options.fields);
  const Filter filter(options.query);
  const db::Connection database = db::open_existing(options.query.database);
  std::vector<Row> rows;
  for (const std::string& name :
       options.operation.empty() ? db::operations(database) : std::vector{options.operation}) {
    const Catalog catalog = open_catalog(database, name);
    std::vector<const Entry*> winners;
    std::set<std::string> devices;
    for (const Entry& entry : catalog.entries) {
      if (entry.general() || !filter.admits(entry.conditions)) continue;
      winners.push_back(&entry);
      devices.insert(entry.conditions.device.name);
    }
    const std::vector<Row> found = answers(catalog, winners, settings, devices.size() > 1);
    rows.insert(rows.end(), found.begin(), found.end());
  }
  print(rows, options.format);
  if (rows.empty()) throw filter.nothing("winner that matches");
  return 0;
}

}  // namespace

void best_command(Command& command) {
  Options& options = command.runs(run_best);
  command
      .about("Show winners, or the nearest one for an untuned problem",
             {"tilesmith best", "tilesmith best gemm m=16",
              "tilesmith best gemm m=24 n=4096 k=4096 dtype=f16 --format json"})
      .argument("OPERATION", options.operation, "Only this operation", false)
      .arguments("NAME=VALUE", options.fields, "Only problems with these values");
  options.query.add(command);
  add_format(command, options.format);
}

}  // namespace tilesmith
