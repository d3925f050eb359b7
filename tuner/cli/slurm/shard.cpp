// Splits a campaign into shards, and runs one.
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>

#include "support/lists.hpp"
#include "tuner/cli/progress.hpp"
#include "tuner/cli/slurm/array.hpp"

namespace tilesmith::slurm {
namespace {

// The submitter knows no card, so these are round figures for any recent one. They need only put
// problems in proportion.
double expected_seconds(const Campaign& campaign, const Scope& problem) {
  const double flops = campaign.operation->flops.real(problem);
  const double call = rough_seconds(*campaign.operation, problem);
  const double trial = 0.05 + 10 * call;
  const double race = 1 + 500 * call;
  const double references = flops / 1e12;
  const auto [time, trials] = campaign.budget_for(problem);
  double search = time ? time->count() : INFINITY;
  if (trials || !time)
    search = std::min(search, trial * static_cast<double>(trials.value_or(1000)));
  return search + race + references;
}

}  // namespace

// The longest first, each to the shard that has the least so far.
std::vector<Shard> split(const Campaign& campaign, std::vector<std::size_t> problems,
                         std::size_t count) {
  const std::vector<double> cost = transformed(
      campaign.problems, [&](const Scope& each) { return expected_seconds(campaign, each); });
  std::ranges::stable_sort(problems, std::greater(),
                           [&](std::size_t index) { return cost[index]; });
  std::vector<Shard> shards(std::min(count, problems.size()));
  std::vector<double> loads(shards.size());
  for (const std::size_t index : problems) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += cost[index];
    shards[lightest - loads.begin()].push_back(index);
  }
  for (Shard& shard : shards) std::ranges::sort(shard);
  return shards;
}

std::vector<Assignment> read_wins(const Campaign& campaign, const std::string& path) {
  std::map<std::string, std::size_t> indices;
  for (std::size_t i = 0; i < campaign.problems.size(); ++i) indices[campaign.key(i)] = i;
  std::map<std::string, Assignment> wins;  // By line, since a race may have been repeated.
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line);
    std::string key;
    db::DeviceModel model;
    for (std::string* field : {&key, &model.backend, &model.name, &model.architecture}) {
      std::getline(fields, *field, '\t');
    }
    if (fields >> model.sm_count && indices.contains(key)) wins[line] = {model, indices[key]};
  }
  return transformed(wins, [](const auto& entry) { return entry.second; });
}

std::string win_line(const Campaign& campaign, const Assignment& win) {
  return fmt::format("{}\t{}\t{}\t{}\t{}\n", campaign.key(win.problem), win.model.backend,
                     win.model.name, win.model.architecture, win.model.sm_count);
}

TuneResult run_shard(Campaign& campaign, const std::vector<std::string>& keys,
                     const std::vector<DeviceName>& devices, const std::string& database_path) {
  db::keep_locks_in_process();
  std::vector<Scope>& problems = campaign.problems;
  problems = transformed(keys, std::bind_front(problem_from_key, campaign.operation->signature));
  const std::string list = wins_file(database_path);
  std::vector<Scope> finished;
  for (const Assignment& win : read_wins(campaign, list)) finished.push_back(problems[win.problem]);
  for (const Scope& problem : finished) std::erase(problems, problem);
  if (problems.empty()) return {};
  return tune_in_terminal(campaign, devices, database_path, [&](const Assignment& win) {
    std::ofstream(list, std::ios::app) << win_line(campaign, win);
  });
}

}  // namespace tilesmith::slurm
