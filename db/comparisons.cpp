#include "db/comparisons.hpp"

namespace tilesmith::db {

void add_comparison(const Connection& connection, const ComparisonRecord& comparison) {
  connection.execute(
      "INSERT OR REPLACE INTO comparisons (operation, problem, device, sm_count, timing, variant, "
      "ms, default_ms, best_ms, best_name) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      comparison.operation, comparison.problem, comparison.device, comparison.sm_count,
      comparison.timing, comparison.variant, comparison.ms, comparison.default_ms,
      comparison.best_ms, comparison.best_name);
}

std::vector<ComparisonRecord> comparisons(const Connection& connection,
                                          const std::string& operation) {
  // SQLite takes a group's other columns from the row that has the maximum.
  Statement row = connection.query(
      "SELECT problem, device, sm_count, timing, variant, ms, default_ms, best_ms, best_name, "
      "max(recorded_at) FROM comparisons WHERE operation = ? GROUP BY 1, 2, 3, 4",
      operation);
  std::vector<ComparisonRecord> result;
  while (row.step()) {
    result.push_back({operation, row.text(), row.text(), row.integer(), row.text(), row.text(),
                      row.real(), row.optional_real(), row.optional_real(), row.text(),
                      row.text()});
  }
  return result;
}

}  // namespace tilesmith::db
