#include "tuner/formats/ipac.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/trim.hpp>

namespace tilesmith {
namespace {

bool is_comment(std::string_view line) {
  return line.starts_with('\\') || line.find_first_not_of(" \t") == std::string::npos;
}

}  // namespace

// Other tables that start with a bar have one in every row.
bool is_ipac(std::string_view text) {
  for (int header_lines = 0; !text.empty() && header_lines <= 4;) {
    const std::string_view line = take_line(text);
    if (is_comment(line)) continue;
    if (!line.starts_with('|') || line[line.find_last_not_of(" \t")] != '|')
      return header_lines > 0;
    ++header_lines;
  }
  return false;
}

Cells IpacSplitter::split(std::string_view line, const Location& where) {
  if (is_comment(line)) return {};
  header_lines_ = line.starts_with('|') ? header_lines_ + 1 : 0;
  Cells cells;
  if (header_lines_ > 0) {
    cells = split_cells(line.substr(1, line.rfind('|') - 1), '|');
    nulls_ = header_lines_ == 4 ? cells : Cells();
    if (header_lines_ > 1) return {};
    names_ = line;
    for (std::string& name : cells) boost::trim_if(name, boost::is_any_of(" -"));
    return cells;
  }
  for (std::size_t bar = 0, next = 0; bar < line.size(); bar = next) {
    next = names_.find('|', bar + 1);
    const std::string cell = boost::trim_copy(std::string(line.substr(bar, next - bar)));
    if (!cell.empty() && (line[bar] != ' ' || next == std::string::npos)) {
      throw InputError(where,
                       fmt::format("an IPAC table has its cells between the header's bars, "
                                   "and this line has text at or past the bar in position {}",
                                   bar + 1));
    }
    const bool is_null = cells.size() < nulls_.size() && cell == nulls_[cells.size()];
    if (next != std::string::npos) cells.push_back(is_null ? "" : cell);
  }
  return cells;
}

}  // namespace tilesmith
