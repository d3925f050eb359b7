#include "tuner/report/report.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <map>
#include <unordered_map>

#include "db/queries.hpp"
#include "support/files.hpp"
#include "support/lists.hpp"
#include "tuner/backend/wire.hpp"
#include "tuner/catalog/catalog.hpp"

namespace tilesmith {
namespace {

// Five digits are more than any measurement has, and make the page much smaller than seventeen.
Json rounded(std::optional<double> value) {
  return value ? Json(std::stod(fmt::format("{:.5g}", *value))) : Json();
}

// Gathers what page/results.js reads.
class Results {
 public:
  explicit Results(const Selection& selection) : selection_(selection) {}

  void add(const std::string& name) {
    const Catalog catalog = open_catalog(selection_.database, name, time_objective);
    const std::string& operation = catalog.signature.name;
    std::set<std::string> wanted;
    for (const db::Problem& each : selection_.problems(operation)) {
      wanted.insert(each.key);
      std::map<Setup, std::vector<db::LoggedTrial>> trials;
      selection_.for_each_trial({each}, [&](const db::LoggedTrial& logged) {
        trials[setup_of(logged)].push_back(logged);
      });
      for (const auto& [setup, list] : trials) add_trials(setups_[setup], list);
    }
    std::vector<Catalog::Entry> entries = catalog.entries;
    if (std::ranges::count(db::objectives(selection_.database), energy_objective) > 0) {
      append(entries, open_catalog(selection_.database, name, energy_objective).entries);
    }
    for (const Catalog::Entry& entry : entries) {
      const auto setup = setups_.find(setup_of(entry));
      if (!entry.is_winner() || !selection_.admits(entry.conditions) || setup == setups_.end())
        continue;
      if (wanted.contains(entry.trial.problem.key)) add_winner(setup->second, entry);
    }
    for (const db::ComparisonRecord& each : db::comparisons(selection_.database, operation)) {
      const auto setup = setups_.find({operation, each.device, each.sm_count, each.timing});
      if (setup == setups_.end() || !wanted.contains(each.problem)) continue;
      setup->second[each.problem]["bench"] = {{"variant", each.variant},
                                              {"ms", each.ms},
                                              {"defaultMs", rounded(each.default_ms)},
                                              {"bestMs", rounded(each.best_ms)},
                                              {"bestName", each.best_name},
                                              {"recordedAt", each.recorded_at}};
    }
  }

  Json json() && {
    if (setups_.empty()) throw selection_.nothing("trial that matches");
    Json setups;
    for (auto& [setup, problems] : setups_) {
      const auto& [operation, device, sm_count, timing] = setup;
      setups.push_back({{"operation", operation},
                        {"device", device},
                        {"smCount", sm_count},
                        {"timing", timing},
                        {"problems", std::move(problems)}});
    }
    return {{"database", std::filesystem::path(selection_.database.path()).filename().string()},
            {"version", TILESMITH_VERSION},
            {"texts", std::move(texts_)},
            {"setups", std::move(setups)}};
  }

 private:
  // Times compare only within one operation, device and timing mode.
  using Setup = std::tuple<std::string, std::string, Integer, std::string>;

  static Setup setup_of(const db::LoggedTrial& logged) {
    const auto& [conditions, trial] = logged;
    return {trial.problem.operation, conditions.device.name, conditions.device.sm_count,
            conditions.timing};
  }

  // Trials repeat few texts many times, so each is stored once.
  std::size_t text(std::string_view value) {
    const auto [entry, fresh] = indices_.try_emplace(std::string(value), texts_.size());
    if (fresh) texts_.push_back(value);
    return entry->second;
  }

  void add_trials(Json& problems, const std::vector<db::LoggedTrial>& trials) {
    const auto& [latest, last] = trials.back();
    const db::Refutations refuted = db::refuted(selection_.database, last.problem.attributes,
                                                latest.device.architecture, latest.compiler);
    std::map<std::string, std::string> latest_hash;
    for (const db::LoggedTrial& each : trials)
      latest_hash[each.trial.family] = each.trial.source_hash;

    Json& problem = problems[last.problem.key];
    problem["attributes"] = last.problem.attributes;
    Json& rows = problem["trials"];
    for (const auto& [conditions, trial] : trials) {
      const bool superseded =
          trial.source_hash != latest_hash[trial.family] || conditions.compiler != latest.compiler;
      const bool wrong_elsewhere =
          trial.outcome == db::Outcome::ok && refuted.contains(trial.identity());
      const db::Resources& resources = trial.resources;
      rows.push_back({text(trial.family), text(trial.parameters), text(db::name(trial.stage)),
                      text(db::name(trial.outcome)), text(trial.reason),
                      text(superseded        ? "superseded"
                           : wrong_elsewhere ? "refuted"
                                             : ""),
                      rounded(trial.ms), rounded(trial.seconds), resources.registers,
                      resources.spill_bytes, resources.shared_bytes, rounded(resources.occupancy),
                      rounded(trial.joules)});
    }
  }

  static void add_winner(Json& problems, const Catalog::Entry& entry) {
    const db::Kernel& kernel = entry.kernel;
    const char* role = entry.conditions.objective == time_objective ? "winner" : "energyWinner";
    problems[entry.trial.problem.key][role] = {
        {"family", entry.trial.family},
        {"parameters", entry.trial.parameters},
        {"ms", rounded(entry.trial.ms)},
        {"lowMs", kernel.low_ms},
        {"highMs", kernel.high_ms},
        {"floorMs", kernel.floor_ms},
        {"flops", kernel.flops},
        {"bytes", kernel.bytes},
        {"stale", entry.withdrawn()},
        {"unchecked", entry.unchecked},
        {"peakBytesPerMs", rounded(kernel.peaks.bytes_per_ms)},
        {"peakFlopsPerMs", rounded(kernel.peaks.flops_per_ms)}};
  }

  const Selection& selection_;
  std::map<Setup, Json> setups_;  // The problems of each, by key.
  Json texts_ = Json::array();
  std::unordered_map<std::string, std::size_t> indices_;
};

std::string page_file(const std::string& name) {
  return read_file(builtin("tuner/report/page/" + name));
}

}  // namespace

std::string report_page(const Selection& selection, const std::string& operation) {
  Results results(selection);
  for (const std::string& name : named_operations(selection.database, operation)) {
    results.add(name);
  }
  std::string script;
  for (const char* name : {"elements.js", "plot.js", "results.js", "overview.js", "search.js",
                           "parameters.js", "energy.js", "main.js"}) {
    script += page_file(name);
  }
  // With no '<' in it, no name or log can end the script element that holds it.
  std::string data = std::move(results).json().dump(-1, ' ', false, Json::error_handler_t::replace);
  boost::replace_all(data, "<", "\\u003c");
  return fmt::format(fmt::runtime(page_file("report.html")), fmt::arg("script", script),
                     fmt::arg("style", page_file("report.css")), fmt::arg("data", data));
}

}  // namespace tilesmith
