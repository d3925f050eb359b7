// Where a command's results and warnings go.
#pragma once

#include <string>
#include <vector>

#include "tuner/cli/table.hpp"

namespace tilesmith {

namespace db {
class Connection;
}

// Refuses to write over a database, a manifest, a source that tilesmith did not write, or one of
// the `files`, whatever its name: -o is an easy slip.
void check_output(const std::string& path, const std::vector<std::string>& files = {});

// The same, for all the files that the database's results come from.
void check_output(const std::string& path, const db::Connection& database);

bool is_standard_output(const std::string& path);

// Returns how many rows there were.
std::size_t print(const RowSource& rows, Format format);
void print(const std::vector<Row>& rows, Format format);
void warn(const std::string& message);

}  // namespace tilesmith
