#include "tuner/catalog/filter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "generator/manifest/operation.hpp"

namespace tilesmith {

int timing_rank(const std::string& timing) {
  return static_cast<int>(std::ranges::find(timing_names, timing) - timing_names.begin());
}

bool Filter::admits(const db::Conditions& conditions) const {
  return (backend.empty() || conditions.device.backend == backend) &&
         (timing.empty() || conditions.timing == timing);
}

JobError Filter::nothing(const db::Connection& database, const std::string& what) const {
  std::string message = fmt::format("{} has no {}", database.path(), what);
  if (!backend.empty())
    message += fmt::format(" on {} (from --device or TILESMITH_DEVICE)", backend);
  if (!timing.empty()) message += fmt::format(" with {} timing", timing);
  return JobError{message};
}

std::string stored_operation(const db::Connection& database, const std::string& name) {
  // A name that the user typed may be misspelt. One from an operation file is not.
  const bool typed = !looks_like_path(name);
  std::string wanted = typed ? name : load_operation(name).name();
  std::vector<std::string> known = db::operations(database);
  if (std::ranges::count(known, wanted) > 0) return wanted;
  for (const std::string& each : builtin_operations()) {
    if (std::ranges::count(known, each) == 0) known.push_back(each);
  }
  if (typed) require_known({}, "operation", wanted, known);
  throw JobError(fmt::format("{} has no results for {}", database.path(), wanted));
}

std::vector<std::string> named_operations(const db::Connection& database, const std::string& name) {
  return name.empty() ? db::operations(database) : std::vector{name};
}

bool matches(const Scope& problem, const Scope& fields) {
  return std::ranges::all_of(
      fields, [&](const auto& field) { return problem.at(field.first) == field.second; });
}

bool key_matches(const Signature& signature, const std::string& key, const Scope& fields) {
  const std::optional<Scope> problem = try_problem_from_key(signature, key);
  return fields.empty() || (problem && matches(*problem, fields));
}

}  // namespace tilesmith
