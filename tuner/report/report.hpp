// A database as one HTML page. The files in page/ draw it in the browser.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tuner/catalog/catalog.hpp"

namespace tilesmith {

// The results of one operation that a report is to show.
struct ReportSubject {
  Catalog catalog;
  std::function<bool(const std::string& key)> admits_problem;
  std::function<bool(const db::Conditions&)> admits_conditions;
};

// Empty if the subjects admit no trial.
std::string report_page(const db::Connection& database, const std::vector<ReportSubject>& subjects);

}  // namespace tilesmith
