// Tables of numbers in text files, as programs, spreadsheets and people write them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "support/csv.hpp"

namespace tilesmith {

struct TableRow : CsvRow {
  std::string_view line;  // In the table's text, without a comment.
};

// Only the text is kept, so that a long table takes little more memory than its file.
class TextTable {
 public:
  // Throws InputError if there is no row.
  explicit TextTable(std::string file);

  // Blank rows, rules and comments are left out.
  void for_each_row(const std::function<void(const TableRow&)>& visit,
                    std::size_t most = SIZE_MAX) const;

  // It may be infinite or NaN.
  std::optional<double> number(const std::string& cell) const;
  std::size_t count_numbers(const Cells& cells) const;

  // Throws InputError unless the cell is a finite number. `what` names it.
  double finite_number(const std::string& cell, const Location& where, const char* what) const;

  // Throws InputError if this row of `head` is 0,1,2..., with others below it.
  void refuse_numbered_header(const TableRow& row) const;

  const std::string path;
  const std::string text;
  char separator = ' ';        // For an IPAC table, a bar.
  std::vector<TableRow> head;  // The first rows, which show the layout.
  bool has_index = false;      // Whether the first column only numbers the rows.

 private:
  bool decimal_comma_ = false;
};

// The cells of a row, up to the last that is not empty.
std::size_t width_of(const Cells& cells);

// With a decimal point, and nothing around it.
std::optional<double> parse_number(std::string text);

}  // namespace tilesmith
