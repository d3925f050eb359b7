#include "tuner/campaign/tune.hpp"

#include <algorithm>

#include "db/schema.hpp"
#include "tuner/cli/results.hpp"

namespace tilesmith {

int tune_command(const Options& options) {
  const Campaign campaign = read_campaign(options);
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
  print(rows, options);
  if (const std::size_t missing = campaign.problems.size() - result.won.size(); missing > 0) {
    throw JobError(std::to_string(missing) + " of " + std::to_string(campaign.problems.size()) +
                   " problem(s) got no winner");
  }
  return 0;
}

}  // namespace tilesmith
