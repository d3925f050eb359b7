#include "tuner/formats/text_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "support/npy.hpp"
#include "tuner/formats/format.hpp"
#include "tuner/formats/ipac.hpp"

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

// "1/9", which in a light curve could be a date.
std::optional<double> parse_fraction(const std::string& cell) {
  const std::size_t slash = cell.find('/');
  if (slash == npos) return std::nullopt;
  const std::optional<double> numerator = parse_number(cell.substr(0, slash));
  const std::optional<double> denominator = parse_number(cell.substr(slash + 1));
  if (!numerator || !denominator || *denominator == 0) return std::nullopt;
  return *numerator / *denominator;
}

// A title may have a number in it, unless it could be a row of the table with a mistake.
Array read_text_numbers(const std::string& path) {
  const TextTable table(path);
  const auto is_number = [&](const auto& cell) {
    return table.number(cell) || parse_fraction(cell);
  };
  const auto is_data = [&](const TableRow& row) {
    return is_number(row.cells[0]) || (std::ranges::any_of(row.cells, is_number) &&
                                       width_of(row.cells) == width_of(table.head.back().cells));
  };
  const auto first =
      std::find_if(table.head.begin() + table.has_index, table.head.end() - 1, is_data);
  const std::size_t width = width_of(first->cells);
  if (first == table.head.begin() || width_of(first[-1].cells) != width)
    table.refuse_numbered_header(*first);
  std::vector<double> numbers;
  Integer rows = 0;
  table.for_each_row([&](const TableRow& row) {
    if (row.where.line < first->where.line) return;
    if (width_of(row.cells) != width) {
      throw InputError(row.where, fmt::format("the row has {} cell(s), and line {} has {}",
                                              width_of(row.cells), first->where.line, width));
    }
    for (const std::string& cell : std::span(row.cells).first(width).subspan(table.has_index)) {
      const std::optional<double> fraction = parse_fraction(cell);
      numbers.push_back(fraction ? *fraction : table.finite_number(cell, row.where, "a cell"));
    }
    ++rows;
  });
  const Integer columns = std::ssize(numbers) / rows;
  return make_array(path, "f64", {rows, columns}, std::move(numbers));
}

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
  throw InputError(where, fmt::format("{} is '{:.40}'; expected a finite number, written like {}, "
                                      "or a # before a line that is no data",
                                      what, cell, decimal_comma_ ? "-1234,5" : "-1234.5"));
}

void TextTable::refuse_numbered_header(const TableRow& row) const {
  if (row.cells.size() == 1 || &row == &head.back()) return;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    if (row.cells[column] != std::to_string(column)) return;
  }
  throw InputError(row.where,
                   fmt::format("the row '{:.40}' may be data, or the header that pandas gives to "
                               "unnamed columns; remove it, or write its 0 as 0.0 if it is data",
                               row.line));
}

std::size_t width_of(const Cells& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

Array read_numbers(const std::string& path) {
  Array array = extension_of(path) == ".npy" ? read_npy(path) : read_text_numbers(path);
  if (element_count(array.shape) == 0) throw InputError({path}, "the array has no elements");
  require_finite(array);
  return array;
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
