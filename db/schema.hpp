// Opens a database at the current format version. docs/database.md describes the tables.
#pragma once

#include <string>

#include "db/sqlite.hpp"

namespace tilesmith::db {

// Both refuse, and leave untouched, a file that is not a tilesmith database or is from a later
// version.
Connection open_existing(const std::string& path);
Connection open_or_create(const std::string& path);

}  // namespace tilesmith::db
