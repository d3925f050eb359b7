// What a campaign has changed in its database.
#include <algorithm>
#include <filesystem>

#include "db/schema.hpp"
#include "tuner/campaign/tune.hpp"
#include "tuner/catalog/confinement.hpp"

namespace tilesmith {

CampaignWinners tune_campaigns(const std::vector<Campaign>& campaigns,
                               const std::string& database_path, Reporter& reporter,
                               const std::function<TuneResult(const Campaign&)>& work) {
  CampaignWinners result;
  for (const Campaign& campaign : campaigns) {
    const Operation& operation = *campaign.operation;
    const auto notices = [&]() -> std::set<std::string> {
      if (!std::filesystem::exists(database_path)) return {};
      return failure_notices(db::open_or_create(database_path), operation.name(), true);
    };
    const std::set<std::string> earlier = notices();
    auto [won, wanted] = work(campaign);
    for (const std::string& notice : notices()) {
      if (!earlier.contains(notice)) reporter.warn(notice);
    }
    result.missing += wanted - std::min(wanted, won.size());
    if (won.empty()) continue;
    const Catalog catalog(db::open_existing(database_path), operation.name(), &operation,
                          campaign.objective);
    std::ranges::sort(
        won, {}, [](const Assignment& each) { return std::tie(each.problem, each.model.name); });
    for (const Assignment& win : won) {
      const std::string key = campaign.key(win.problem);
      const auto entry = std::ranges::find_if(catalog.entries, [&](const Catalog::Entry& each) {
        return each.trial.problem.key == key && each.conditions.device == win.model &&
               campaign.is_ranked_like(each.conditions) && each.is_winner();
      });
      if (entry != catalog.entries.end())
        result.winners.push_back(catalog.answer(*entry, entry->problem));
    }
  }
  return result;
}

}  // namespace tilesmith
