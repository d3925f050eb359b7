// What the header of a light curve's table says of its columns.
#pragma once

#include "tuner/formats/text_table.hpp"

namespace tilesmith {

struct CurveLayout {
  Cells header;  // Empty if there is none.
  std::size_t width = 0;
  int first_line = 0;  // Of the samples.
};

// Above the samples there may be titles, a header and a row of units.
CurveLayout find_layout(const TextTable& table);

struct CurveColumns {
  std::size_t time = 0;
  std::size_t value = 1;
};

// By `option`, which is "TIME,VALUE", or else by the header, saying which it took.
CurveColumns choose_columns(const std::string& option, const CurveLayout& layout,
                            std::size_t height, const std::string& path);

// Such as "band", "Filter" and "fid".
bool names_band(const std::string& name);

}  // namespace tilesmith
