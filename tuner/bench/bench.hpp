// Times a database's winners in turns with the vendor library, or with other databases' winners.
#pragma once

#include "support/reporter.hpp"
#include "tuner/bench/comparison.hpp"
#include "tuner/campaign/campaign.hpp"
#include "tuner/catalog/catalog.hpp"

namespace tilesmith {

struct BenchedProblem {
  std::vector<Answer> kernels;  // One for each database.
  std::vector<double> ms;       // Likewise.
  VendorComparison vendor;      // Only with one database, which then stores it for the report.
  std::optional<VendorComparison> back_to_back;  // Likewise, beside times after a writer.
  double flops = 0;
  double bytes = 0;
  double floor_ms = 0;
};

// A problem that cannot be timed is reported and left out.
std::vector<BenchedProblem> bench(const Campaign& campaign,
                                  const std::vector<std::string>& databases, Reporter& reporter,
                                  const std::stop_token& stop = {});

}  // namespace tilesmith
