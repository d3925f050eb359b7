// Joins databases.
#pragma once

#include <string>
#include <vector>

#include "db/sqlite.hpp"

namespace tilesmith::db {

// Adds to `output`, which need not exist, whatever the inputs hold and it lacks: all or nothing.
// The result, ids included, depends only on the set of rows, and on which of the user's files
// exist, so not on order or repetition.
// Other processes may be tuning into any of the files.
void merge(const std::vector<std::string>& inputs, const std::string& output);

// The same for one input and a new output that nothing else opens meanwhile, and much quicker.
void copy(const std::string& input, const std::string& output);

}  // namespace tilesmith::db
