// The schema, as the steps that build it. docs/database.md describes the result.
#pragma once

#include <span>

namespace tilesmith::db {

// Scripts, of which number i takes a database from format i to format i + 1. They may call the SQL
// functions of db/paths.hpp.
using Migrations = std::span<const char* const>;
Migrations migrations();

}  // namespace tilesmith::db
