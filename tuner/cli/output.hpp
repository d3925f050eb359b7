// Where a command's results and warnings go.
#pragma once

#include <string>
#include <vector>

#include "support/reporter.hpp"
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

}  // namespace tilesmith
