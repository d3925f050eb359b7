// Opens a database at the current format version. docs/database.md describes the tables.
#pragma once

#include <span>
#include <string>

#include "db/sqlite.hpp"

namespace tilesmith::db {

// Scripts, of which number i takes a database from format i to format i + 1. They may call the SQL
// functions of db/paths.hpp.
using Migrations = std::span<const char* const>;
Migrations migrations();

// Both refuse, and leave untouched, a file that is not a tilesmith database or is from a later
// version. Both upgrade an earlier one in place. If that cannot be written, the first reads an
// upgraded copy.
Connection open_existing(const std::string& path);
Connection open_or_create(const std::string& path, bool is_private = false);

// Runs the steps that the database lacks: all or nothing.
void migrate(const Connection& connection, Migrations all);

}  // namespace tilesmith::db
