// Trials as T4, the results format that Kernel Tuner, KTT and BAT share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "db/queries.hpp"

namespace tilesmith {

// Empty if `admits` lets no trial of the problems through.
std::string t4_results(const db::Connection& database, const std::vector<db::Problem>& problems,
                       const std::function<bool(const db::Conditions&)>& admits);

}  // namespace tilesmith
