// Where a command's results and warnings go.
#pragma once

#include <string>
#include <vector>

#include "tuner/cli/table.hpp"

namespace tilesmith {

// Refuses to write over a database or a manifest: -o is an easy slip for --db.
void check_output(const std::string& path);

void print(const std::vector<Row>& rows, Format format);
void warn(const std::string& message);

}  // namespace tilesmith
