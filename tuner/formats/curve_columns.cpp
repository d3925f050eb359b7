#include "tuner/formats/curve_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <set>

#include "tuner/cli/output.hpp"

namespace tilesmith {
namespace {

using Words = std::set<std::string>;
using Indices = std::vector<std::size_t>;

const Words time_words{"t",   "time", "times", "date", "day",  "days", "epoch", "jd",  "mjd",
                       "hjd", "hmjd", "bjd",   "bmjd", "btjd", "bkjd", "tbjd",  "rjd", "x"};
const Words value_words{"y",      "value",      "values", "flux",   "mag", "magnitude",
                        "counts", "brightness", "rate",   "signal", "rv",  "vrad"};
const Words prose_words{"vs", "vs.", "versus", "against", "over", "and", "with", "of", "series"};

// "Time (BJD)" and "bjd_tdb" name times. "flux_err" and "mag error" are no values.
Indices columns_named(const Words& words, const Cells& header) {
  Indices found;
  for (std::size_t column = 0; column < header.size(); ++column) {
    const std::string name = boost::to_lower_copy(header[column]);
    const std::size_t end = name.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
    const auto has = [&](const char* part) { return name.find(part, end) != std::string::npos; };
    if (words.contains(name.substr(0, end)) && !has("err") && !has("unc") && !has("sig"))
      found.push_back(column);
  }
  return found;
}

// "Flux versus time" is a title.
bool is_prose(const Cells& cells) {
  return std::ranges::any_of(
      cells, [](const auto& word) { return prose_words.contains(boost::to_lower_copy(word)); });
}

std::size_t count_numbers(const TextTable& table, const CsvRow& row) {
  return std::ranges::count_if(row.cells,
                               [&](const auto& cell) { return table.number(cell).has_value(); });
}

// For how many of the time and the value a row has a name.
int names_in_row(const Cells& cells) {
  if (is_prose(cells)) return 0;
  return !columns_named(time_words, cells).empty() + !columns_named(value_words, cells).empty();
}

bool starts_with_both(const Cells& names) {
  return names.size() > 1 && names_in_row({names[0], names[1]}) == 2;
}

// As numpy.savetxt writes it, with any separators. Of those that name the most, the last counts.
Cells header_in_comments(const TextTable& table, std::size_t width, int first_line) {
  Cells header;
  std::string_view rest = table.text;
  for (int number = 1; number < first_line; ++number) {
    const std::string line = boost::trim_copy(std::string(take_line(rest)));
    if (!line.starts_with('#')) continue;
    const std::string spaced = boost::replace_all_copy(line.substr(1), ",", " ");
    for (Cells names : {split_cells(line.substr(1), table.separator), split_cells(spaced, ' ')}) {
      // "Columns: time (d) flux" has two names.
      std::erase_if(names, [](const std::string& word) {
        return word.ends_with(':') || word.find_first_of("([") == 0;
      });
      const bool fits =
          width_of(names) == width || (names.size() > width && starts_with_both(names));
      const bool is_plain = !is_prose(names) && count_numbers(table, {{}, names}) == 0;
      const int least = number + 1 == first_line && is_plain ? 0 : 1;
      if (fits && names_in_row(names) >= std::max(least, names_in_row(header))) header = names;
    }
  }
  return header;
}

// The first that names the most and fits best, among the rows that name a time. A title may have
// numbers, but not only numbers.
const CsvRow* header_in_rows(const TextTable& table, const CsvRow& sample) {
  const CsvRow* header = nullptr;
  std::pair<int, bool> best{0, true};
  for (const CsvRow& row : std::span(table.head.data(), &sample)) {
    const std::size_t width = width_of(row.cells);
    const std::size_t numbers = count_numbers(table, row);
    if (numbers > 1 && numbers == width) break;
    if (numbers > 0 || width < std::max<std::size_t>(2, count_numbers(table, sample))) continue;
    const std::pair rank{names_in_row(row.cells), width == sample.cells.size()};
    if (rank <= best || columns_named(time_words, row.cells).empty()) continue;
    header = &row;
    best = rank;
  }
  return header;
}

std::size_t given_column(const std::string& word, const CurveLayout& layout) {
  Indices found;
  for (std::size_t column = 0; column < layout.width; ++column) {
    if (word == std::to_string(column + 1)) return column;
    if (!layout.header.empty() && boost::iequals(word, layout.header[column]))
      found.push_back(column);
  }
  if (found.size() == 1) return found[0];
  if (found.empty() && !layout.header.empty())
    throw InputError({"--columns"}, unknown("column", word, layout.header));
  throw InputError({"--columns"},
                   fmt::format("no single column is named '{}'; give a number from 1 to {}", word,
                               layout.width));
}

}  // namespace

CurveLayout find_layout(const TextTable& table) {
  const auto has_number = [&](const CsvRow& row) { return count_numbers(table, row) > 0; };
  const std::span rows = std::span(table.head).subspan(table.has_index);
  const auto last = std::find_if(rows.rbegin(), rows.rend(), has_number);
  if (last == rows.rend()) throw table.no_numbers();
  const CsvRow* named = header_in_rows(table, *last);
  const CsvRow* first = std::find_if(named != nullptr ? named : rows.data(), &*last, has_number);
  const std::size_t width =
      std::max(width_of(first->cells), std::min<std::size_t>(first->cells.size(), 2));
  const std::size_t above = first == table.head.data() ? 0 : width_of(first[-1].cells);
  if (named == nullptr && above > 1 && above <= first->cells.size()) named = first - 1;

  Cells header =
      named != nullptr ? named->cells : header_in_comments(table, width, first->where.line);
  header.resize(width_of(header));
  if (header.empty()) table.refuse_numbered_header(*first);

  // Names that outnumber the cells may be out of step: "Julian Date" is two between spaces.
  const auto is_full = [&](const CsvRow& row) { return row.cells.size() >= header.size(); };
  if (std::none_of(first, &*last + 1, is_full) && !starts_with_both(header))
    header.assign(width, "?");
  return {header, header.empty() ? width : header.size(), first->where.line};
}

CurveColumns choose_columns(const std::string& option, const CurveLayout& layout,
                            std::size_t height, const std::string& path) {
  const auto& [header, width, first_line] = layout;
  if (width < 2)
    throw InputError({path}, "expected a column of times and one of values, found one");
  if (!option.empty()) {
    const Cells words = split_cells(option, ',');
    if (words.size() != 2)
      throw InputError({"--columns"}, "expected TIME,VALUE, found '" + option + "'");
    const CurveColumns given{given_column(words[0], layout), given_column(words[1], layout)};
    if (given.time == given.value) throw InputError({"--columns"}, "it names one column twice");
    return given;
  }
  const Indices times = columns_named(time_words, header);
  const Indices values = columns_named(value_words, header);
  CurveColumns columns;
  if (times.size() == 1 && values.size() == 1) {
    columns = {times[0], values[0]};
  } else if (width == 2 && times == Indices{1}) {
    columns = {1, 0};
  } else if (!header.empty() && (width > 2 || values == Indices{0})) {
    throw InputError(
        {path},
        fmt::format("which of {} are the time and the value? Say so with --columns TIME,VALUE",
                    fmt::join(header, ", ")));
  } else if (width > std::max<std::size_t>(height, 3)) {
    throw InputError({path},
                     fmt::format("expected a row for each sample, found {} row(s) of {} numbers; "
                                 "transpose them, or add --columns TIME,VALUE",
                                 height, width));
  }
  const auto name = [&](std::size_t column) {
    return header.empty() ? fmt::format("column {}", column + 1) : "'" + header[column] + "'";
  };
  warn(fmt::format("{}: taking the times from {} and the values from {}", path, name(columns.time),
                   name(columns.value)));
  return columns;
}

bool names_band(const std::string& name) {
  static const Words words{"fid",      "flt",      "filt",       "filters",    "bands",   "bandid",
                           "bandname", "bandpass", "filtercode", "filtername", "filterid"};
  std::string letters = boost::to_lower_copy(name);
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  if (!columns_named(value_words, {name}).empty()) return false;  // Such as "mag_g_band".
  return words.contains(letters) || letters.ends_with("band") || letters.ends_with("filter");
}

}  // namespace tilesmith
