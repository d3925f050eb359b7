// What failures have cost a database's kernels, in words.
#pragma once

#include <set>
#include <string>

#include "db/queries.hpp"

namespace tilesmith {

// A line for each stored kernel that a failure has withdrawn, and for each problem whose failures
// keep kernels from some calls. Kernels that have a successor count only if `with_replaced`.
std::set<std::string> failure_notices(const db::Connection& database, const std::string& operation,
                                      bool with_replaced = false);

}  // namespace tilesmith
