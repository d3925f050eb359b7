// Keeps an output from replacing a file that results depend on.
#pragma once

#include <string>
#include <vector>

#include "db/queries.hpp"
#include "generator/manifest/operation.hpp"

namespace tilesmith {

// Its manifests, templates and data, and those of its families.
std::vector<std::string> files_of(const Operation& operation);

// Neither need exist yet.
bool same_file(const std::string& a, const std::string& b);

// Refuses the database, whether it exists yet or not, and the files that SQLite keeps beside it.
void check_outside_database(const std::string& path, const std::string& database);

// Refuses to write over a database, a manifest, a source that tilesmith did not write, or one of
// the `files`, whatever its name: -o is an easy slip.
void check_output(const std::string& path, const std::vector<std::string>& files = {});

// The same, for all the files that the database's results come from.
void check_output(const std::string& path, const db::Connection& database);

// Refuses to write over any file.
void check_new_output(const std::string& path);

}  // namespace tilesmith
