// How a command shows its results and warnings.
#pragma once

#include <string>
#include <vector>

#include "support/reporter.hpp"
#include "tuner/catalog/catalog.hpp"
#include "tuner/cli/table.hpp"

namespace tilesmith {

bool is_standard_output(const std::string& path);

void print_text(const std::string& text);
void print(const std::vector<Row>& rows, Format format);
void warn(const std::string& message);

// Passes the library's notes and warnings to warn().
Reporter& warnings();

// To standard output if `path` is "-" or empty. Otherwise it says "wrote PATH" and the `remark`.
void write_output(const std::string& path, const std::string& text, const std::string& remark = "");

// The table shows their devices only if those differ.
std::vector<Row> winner_rows(const std::vector<Answer>& answers);

}  // namespace tilesmith
