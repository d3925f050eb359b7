#include "tuner/formats/text_table.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <cmath>

namespace tilesmith {
namespace {

constexpr std::size_t head_rows = 1000;
constexpr std::size_t npos = std::string::npos;

// Without a comment and the bars of a frame. Nothing is left of a rule.
std::string_view content_of(std::string_view line) {
  for (std::size_t at = 0; (at = line.find('#', at)) != npos; ++at) {
    // "Star #3" and a spreadsheet's errors, such as #N/A and #DIV/0!, are cells.
    const std::size_t end = line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ/0", at + 1);
    const bool is_cell = line.substr(at).starts_with("#N/A") ||
                         (end > at + 1 && end != npos && line.find_first_of("!?", at) == end) ||
                         (at > 0 && line.find_first_of("0123456789", at) == at + 1);
    const bool quoted = std::ranges::count(line.substr(0, at), '"') % 2 != 0;
    if (!is_cell && !quoted && (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t'))
      line = line.substr(0, at);
  }
  const bool only_marks = line.find_first_not_of("-=+|: \t") == npos;
  if (only_marks && (line.find("---") != npos || line.find("===") != npos)) return {};
  const std::size_t first = line.find_first_not_of(" \t");
  const std::size_t last = line.find_last_not_of(" \t");
  const bool framed = first < last && line[first] == '|' && line[last] == '|';
  return framed ? line.substr(first + 1, last - first - 1) : line;
}

std::optional<double> parse_with_comma(std::string cell) {
  if (cell.starts_with(',') || cell.ends_with(',')) return std::nullopt;
  std::ranges::replace(cell, ',', '.');
  return parse_number(std::move(cell));
}

// The first that sets numbers apart in about as many rows as any does. A comma comes after the two
// that leave it free to be a decimal comma, and is one in "1,5 2,5" too.
char separator_of(std::string_view text) {
  constexpr std::string_view separators = ";\t,| ";
  const auto is_number = [](const std::string& cell) { return parse_with_comma(cell).has_value(); };
  std::array<std::ptrdiff_t, separators.size()> scores{};
  for (std::size_t rows = 0; rows < head_rows && !text.empty();) {
    const std::string_view line = content_of(take_line(text));
    if (line.empty()) continue;
    ++rows;
    const Cells words = split_cells(line, ' ');
    for (std::size_t i = 0; i < separators.size(); ++i) {
      if (separators[i] == ',' && words.size() > 1 && std::ranges::all_of(words, is_number))
        continue;
      const Cells cells = split_cells(line, separators[i]);
      if (width_of(cells) > 1)
        scores[i] += std::min<std::ptrdiff_t>(std::ranges::count_if(cells, is_number), 2);
    }
  }
  for (std::size_t i = 0; i < separators.size(); ++i) {
    if (3 * scores[i] > 2 * std::ranges::max(scores)) return separators[i];
  }
  return ' ';
}

// "1,234" alone could be a thousand, except between semicolons.
bool has_decimal_commas(const TextTable& table) {
  bool commas = false;
  bool points = false;
  for (const CsvRow& row : table.head) {
    for (const std::string& cell : row.cells) {
      const std::size_t mark = cell.find_first_of(".,");
      const std::optional<double> value = parse_with_comma(cell);
      if (mark == npos || !value) continue;
      points = points || cell[mark] == '.';
      commas = commas || table.separator == ';' || cell.size() != mark + 4 || std::abs(*value) < 1;
    }
  }
  return commas && !points;
}

// R and pandas number the rows in a first column whose name is empty. R's write.table has no cell
// for that name, and quotes the numbers.
bool starts_with_index(const std::vector<TableRow>& rows) {
  if (rows.size() == 1) return false;
  const std::size_t origin = rows[1].cells[0] == "1" ? 1 : 0;
  for (std::size_t row = 1; row < rows.size(); ++row) {
    if (rows[row].cells[0] != std::to_string(origin + row - 1)) return false;
  }
  const bool has_cell = rows[0].cells[0].empty();
  return (has_cell || rows[1].line.starts_with('"')) &&
         width_of(rows[0].cells) + (has_cell ? 0 : 1) == rows[1].cells.size();
}

bool is_ipac_comment(std::string_view line) {
  return line.starts_with('\\') || line.find_first_not_of(" \t") == npos;
}

// Other tables that start with a bar have one in every row.
bool is_ipac(std::string_view text) {
  for (int header_lines = 0; !text.empty() && header_lines <= 4;) {
    const std::string_view line = take_line(text);
    if (is_ipac_comment(line)) continue;
    if (!line.starts_with('|') || line[line.find_last_not_of(" \t")] != '|')
      return header_lines > 0;
    ++header_lines;
  }
  return false;
}

// IPAC tables, as NASA's archives serve light curves. Their columns have fixed places:
//
//   \keyword = value
//   |    time |  flux |    names
//   |  double |  real |    types, units and the marks of missing cells, which are optional
//   |       d |   e/s |
//   |    null |  -999 |
//      131.51    -999
class IpacSplitter {
 public:
  // For each line in turn: the names, data in which a missing cell is empty, or nothing.
  Cells split(std::string_view line, const Location& where) {
    if (is_ipac_comment(line)) return {};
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
      if (!cell.empty() && (line[bar] != ' ' || next == npos)) {
        throw InputError(where,
                         "an IPAC table has its cells between the header's bars, "
                         "and this line has text at or past the bar in position {}",
                         bar + 1);
      }
      const bool is_null = cells.size() < nulls_.size() && cell == nulls_[cells.size()];
      if (next != npos) cells.push_back(is_null ? "" : cell);
    }
    return cells;
  }

 private:
  std::string_view names_;
  Cells nulls_;
  int header_lines_ = 0;  // Since the last data. Files that were joined have several headers.
};

}  // namespace

TextTable::TextTable(std::string file) : path(std::move(file)), text(read_table_text(path)) {
  separator = is_ipac(text) ? '|' : separator_of(text);
  for_each_row([&](const TableRow& row) { head.push_back(row); }, head_rows);
  if (head.empty()) throw InputError({path}, "the file has no rows");
  has_index = starts_with_index(head);
  if (has_index && !head[0].cells[0].empty()) head[0].cells.emplace(head[0].cells.begin());
  decimal_comma_ = has_decimal_commas(*this);
}

void TextTable::for_each_row(const std::function<void(const TableRow&)>& visit,
                             std::size_t most) const {
  std::optional<IpacSplitter> ipac;
  if (is_ipac(text)) ipac.emplace();
  TableRow row{{{path}}};
  for (std::string_view rest = text; !rest.empty() && most > 0;) {
    ++row.where.line;
    row.line = ipac ? take_line(rest) : content_of(take_line(rest));
    row.cells = ipac ? ipac->split(row.line, row.where)
                     : split_record(row.line, separator, rest, row.where);
    if (width_of(row.cells) == 0) continue;
    visit(row);
    --most;
  }
}

std::optional<double> TextTable::number(const std::string& cell) const {
  if (!decimal_comma_) return parse_number(cell);
  return cell.find('.') == npos ? parse_with_comma(cell) : std::nullopt;
}

std::size_t TextTable::count_numbers(const Cells& cells) const {
  return std::ranges::count_if(cells, [&](const auto& cell) { return number(cell).has_value(); });
}

double TextTable::finite_number(const std::string& cell, const Location& where,
                                const char* what) const {
  if (const auto value = number(cell); value && std::isfinite(*value)) return *value;
  throw InputError(where,
                   "{} is '{:.40}'; expected a finite number, written like {}, "
                   "or a # before a line that is no data",
                   what, cell, decimal_comma_ ? "-1234,5" : "-1234.5");
}

void TextTable::refuse_numbered_header(const TableRow& row) const {
  if (row.cells.size() == 1 || &row == &head.back()) return;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    if (row.cells[column] != std::to_string(column)) return;
  }
  throw InputError(row.where,
                   "the row '{:.40}' may be data, or the header that pandas gives to "
                   "unnamed columns; remove it, or write its 0 as 0.0 if it is data",
                   row.line);
}

std::size_t width_of(const Cells& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

std::optional<double> parse_number(std::string text) {
  constexpr std::string_view typographic_minus = "\u2212";
  if (text.starts_with(typographic_minus)) text.replace(0, typographic_minus.size(), "-");
  std::ranges::replace(text, 'D', 'e');  // Fortran's exponent.
  const char* end = text.data() + text.size();
  double value = 0;
  const auto parsed = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value);
  return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(value) : std::nullopt;
}

}  // namespace tilesmith
