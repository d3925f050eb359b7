// IPAC tables, as NASA's archives serve light curves. Their columns have fixed places:
//
//   \keyword = value
//   |    time |  flux |    names
//   |  double |  real |    types, units and the marks of missing cells, which are optional
//   |       d |   e/s |
//   |    null |  -999 |
//      131.51    -999
#pragma once

#include "support/csv.hpp"

namespace tilesmith {

bool is_ipac(std::string_view text);

class IpacSplitter {
 public:
  // For each line in turn: the names, data in which a missing cell is empty, or nothing.
  Cells split(std::string_view line, const Location& where);

 private:
  std::string_view names_;
  Cells nulls_;
  int header_lines_ = 0;  // Since the last data. Files that were joined have several headers.
};

}  // namespace tilesmith
