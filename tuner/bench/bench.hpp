// Times a database's winners in turns with the vendor library, or with other databases' winners.
#pragma once

#include "support/reporter.hpp"
#include "tuner/campaign/campaign.hpp"
#include "tuner/catalog/catalog.hpp"
#include "tuner/measure/evaluator.hpp"

namespace tilesmith {

struct VendorComparison {
  double ms = 0;
  std::optional<double> default_ms;  // The library's, called as most people call it.
  std::optional<double> best_ms;     // Its fastest algorithm's.
  std::string best_name;
  bool has_choice = false;        // If not, the library has one algorithm, and those times are one.
  std::optional<double> copy_ms;  // Of copying the input to the output, where that says something.
  std::string remark;             // Set if that algorithm misses the tolerance that ours must meet.
};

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

// Checks `ours` on the case, and gives its median time over `runs` samples; and then, if asked,
// that of the vendor library's default. Throws JobError if either fails.
std::vector<double> time_case(DeviceSession& session, const Operation& operation,
                              const TestCase& test, const Executable& ours, bool with_vendor,
                              int runs);

}  // namespace tilesmith
