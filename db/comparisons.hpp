// What `bench` measured: one of our kernels in turns with the vendor library.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/sqlite.hpp"

namespace tilesmith::db {

struct ComparisonRecord {
  std::string operation;
  std::string problem;
  std::string device;
  std::int64_t sm_count = 0;
  std::string timing;
  std::string variant;
  double ms = 0;
  std::optional<double> default_ms;  // These two are the library's, if there is one.
  std::optional<double> best_ms;
  std::string best_name;
  std::string recorded_at;  // The database sets it.
};

void add_comparison(const Connection& connection, const ComparisonRecord& comparison);

// The latest for each problem, device and timing mode.
std::vector<ComparisonRecord> comparisons(const Connection& connection,
                                          const std::string& operation);

}  // namespace tilesmith::db
