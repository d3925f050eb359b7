// A database as one HTML page. The files in page/ draw it in the browser.
#pragma once

#include <string>

#include "tuner/catalog/filter.hpp"

namespace tilesmith {

// Of every operation if none is named. Throws JobError if no trial is selected.
std::string report_page(const Selection& selection, const std::string& operation);

}  // namespace tilesmith
