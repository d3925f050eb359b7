// A database as one HTML page. The files in page/ draw it in the browser.
#pragma once

#include <string>
#include <vector>

#include "tuner/catalog/filter.hpp"

namespace tilesmith {

// Of the problems that have the values of `settings`, and of every operation if none is named.
// Throws JobError if that leaves no trial.
std::string report_page(const db::Connection& database, const std::string& operation,
                        const std::vector<Setting>& settings, const Filter& filter);

}  // namespace tilesmith
