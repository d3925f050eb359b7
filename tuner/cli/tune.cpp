#include "tuner/campaign/tune.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "db/schema.hpp"
#include "tuner/cli/results.hpp"
#include "tuner/search/strategy.hpp"

namespace tilesmith {
namespace {

struct Options {
  CampaignOptions campaign;
  std::string database;
  Format format = Format::table;
};

int run_tune(const Options& options) {
  const Campaign campaign = options.campaign.read();
  const TuneResult result = tune(campaign, options.database);
  std::vector<Row> rows;
  if (!result.won.empty()) {
    const Catalog catalog(db::open_existing(options.database), campaign.operation->name(),
                          campaign.operation.get());
    for (const Scope& problem : campaign.problems) {
      if (std::ranges::count(result.won, problem_key(catalog.signature, problem)) == 0) continue;
      const auto* winner =
          catalog.choose(problem, result.conditions.device, result.conditions.timing);
      if (winner != nullptr) rows.push_back(winner_row(catalog.signature, *winner, problem, false));
    }
  }
  print(rows, options.format);
  if (const std::size_t missing = campaign.problems.size() - result.won.size(); missing > 0) {
    throw JobError(std::to_string(missing) + " of " + std::to_string(campaign.problems.size()) +
                   " problem(s) got no winner");
  }
  return 0;
}

}  // namespace

void tune_command(Command& command) {
  Options& options = command.runs(run_tune);
  command.about(
      "Search for the fastest right variant of each problem",
      {"tilesmith tune configs/gemm-splitk.yaml",
       "tilesmith tune gemm m=16 n=2048 k=8192 dtype=f16 --budget 30s",
       "tilesmith tune gemm m=64 n=64 k=64 dtype=f32 split_k=4 --device host --trials 20"});
  CampaignOptions& campaign = options.campaign;
  campaign.add_problems(command);
  campaign.add_key(command, "--budget", "budget", "TIME",
                   "Search time for each problem, earlier runs included (10s)");
  campaign.add_key(command, "--trials", "trials", "N",
                   "Variants to try for each problem, earlier runs included");
  campaign.add_key(command, "--strategy", "strategy", "NAME",
                   fmt::format("{} ({})", fmt::join(strategy_names(), ", "), strategy_names()[0]));
  campaign.add_families(command);
  campaign.add_measuring(command);
  add_database(command, options.database);
  add_format(command, options.format);
}

}  // namespace tilesmith
