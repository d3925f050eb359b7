#include "tuner/search/csv.hpp"

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <boost/tokenizer.hpp>
#include <sstream>

#include "generator/files.hpp"

namespace tilesmith {

std::vector<CsvRow> read_csv(const std::string& path) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text = read_file(path);
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());

  const boost::escaped_list_separator<char> commas("", ",", "\"");
  std::vector<CsvRow> rows;
  std::istringstream lines(text);
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    CsvRow row{{path, ++number}};
    if (line.find('\0') != std::string::npos) throw InputError(row.where, "expected UTF-8 text");
    if (boost::trim_copy(line).find('\r') != std::string::npos) {
      throw InputError(row.where, "expected lines to end in LF or CRLF, found CR");
    }
    if (std::ranges::count(line, '"') % 2 != 0)
      throw InputError(row.where, "a quote is not closed");
    for (const std::string& cell : boost::tokenizer(line, commas)) {
      row.cells.push_back(boost::trim_copy(cell));
    }
    if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace tilesmith
