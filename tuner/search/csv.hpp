// Splits a CSV file into cells.
#pragma once

#include <string>
#include <vector>

#include "generator/error.hpp"

namespace tilesmith {

struct CsvRow {
  Location where;
  std::vector<std::string> cells;  // Without their quotes and the spaces around them.
};

// A row is one line. Rows with nothing in them are left out.
std::vector<CsvRow> read_csv(const std::string& path);

}  // namespace tilesmith
