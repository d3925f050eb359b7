// Splits text into rows of cells, with libcsv.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/error.hpp"

namespace tilesmith {

using Cells = std::vector<std::string>;  // Without their quotes and the spaces around them.

struct CsvRow {
  Location where;
  Cells cells;
};

// Throws InputError, which names the format if it is a known one, unless the file is text.
std::string read_table_text(const std::string& path);

// Takes the first line off `text`, and returns it without its end.
std::string_view take_line(std::string_view& text);

// A space as the separator stands for any run of blanks.
Cells split_cells(std::string_view line, char separator);

// The same for the line at `where`. A quoted cell may go on in the lines of `rest`, which are then
// taken off it and counted. Throws InputError.
Cells split_record(std::string_view line, char separator, std::string_view& rest, Location& where);

// Rows with nothing in them are left out.
std::vector<CsvRow> split_csv(std::string_view text, const std::string& path);
inline std::vector<CsvRow> read_csv(const std::string& path) {
  return split_csv(read_table_text(path), path);
}

}  // namespace tilesmith
