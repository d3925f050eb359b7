// Trials as T4, the results format that Kernel Tuner, KTT and BAT share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "db/queries.hpp"

namespace tilesmith {

// Writes one problem at a time, and returns how many trials there were. With none, it writes no
// text.
std::size_t write_t4(const db::Connection& database, const std::vector<db::Problem>& problems,
                     const std::function<bool(const db::Conditions&)>& admits,
                     const std::function<void(const std::string&)>& write);

}  // namespace tilesmith
