// What a campaign has changed in its database.
#pragma once

#include "tuner/campaign/tune.hpp"
#include "tuner/catalog/catalog.hpp"

namespace tilesmith {

struct CampaignWinners {
  std::vector<Answer> winners;  // In the campaign's order.
  std::size_t missing = 0;
};

// Runs `work`, here or on a cluster, and warns of the stored kernels that it has withdrawn.
CampaignWinners collect_winners(const Campaign& campaign, const std::string& database_path,
                                Reporter& reporter, const std::function<TuneResult()>& work);

}  // namespace tilesmith
