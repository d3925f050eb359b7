// Results to pass on: as one HTML page, which the files in page/ draw in the browser, or as T4.
#pragma once

#include <string>

#include "tuner/catalog/selection.hpp"

namespace tilesmith {

// Of every operation if none is named. Throws JobError if no trial is selected.
std::string report_page(const Selection& selection, const std::string& operation);

// Writes one problem at a time, and returns how many trials there were. With none, it writes no
// text.
std::size_t write_t4(const Selection& selection, const std::vector<db::Problem>& problems,
                     const std::function<void(const std::string&)>& write);

}  // namespace tilesmith
