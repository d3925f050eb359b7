#include "tuner/cli/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace tilesmith {
namespace {

// A name that the user typed may be misspelt. One from an operation file is not.
std::string stored_name(const db::Connection& database, const std::string& name, bool typed) {
  std::vector<std::string> known = db::operations(database);
  if (std::ranges::count(known, name) > 0) return name;
  for (const std::string& each : builtin_operations()) {
    if (std::ranges::count(known, each) == 0) known.push_back(each);
  }
  if (typed) require_known({}, "operation", name, known);
  throw JobError(fmt::format("{} has no results for {}", database.path(), name));
}

}  // namespace

std::string stored_operation(const db::Connection& database, const std::string& name) {
  const bool typed = !looks_like_path(name);
  return stored_name(database, typed ? name : load_operation(name).name(), typed);
}

Catalog open_catalog(const db::Connection& database, const std::string& name) {
  if (!looks_like_path(name)) return {database, stored_operation(database, name)};
  const Operation current = load_operation(name);
  return {database, stored_name(database, current.name(), false), &current};
}

Filter::Filter(const QueryOptions& options)
    : database_(options.database),
      backend_(options.device.empty() ? "" : read_device_name(options.device).backend),
      timing_(options.timing) {}

bool Filter::admits(const db::Conditions& conditions) const {
  return (backend_.empty() || conditions.device.backend == backend_) &&
         (timing_.empty() || conditions.timing == timing_);
}

JobError Filter::nothing(const std::string& what) const {
  std::string message = fmt::format("{} has no {}", database_, what);
  if (!backend_.empty())
    message += fmt::format(" on {} (from --device or TILESMITH_DEVICE)", backend_);
  if (!timing_.empty()) message += fmt::format(" with {} timing", timing_);
  return JobError{message};
}

bool matches(const Scope& problem, const Scope& fields) {
  return std::ranges::all_of(
      fields, [&](const auto& field) { return problem.at(field.first) == field.second; });
}

bool key_matches(const Signature& signature, const std::string& key, const Scope& fields) {
  const std::optional<Scope> problem = try_problem_from_key(signature, key);
  return fields.empty() || (problem && matches(*problem, fields));
}

std::string match_name(const Catalog::Entry& entry, const Scope& problem) {
  if (entry.is_ptx()) return "untuned";
  return entry.general() ? "general" : entry.problem == problem ? "exact" : "nearest";
}

Row winner_row(const Signature& signature, const Catalog::Entry& entry, const Scope& problem,
               bool show_device) {
  const std::string key = problem_key(signature, problem);
  const std::string match = match_name(entry, problem);
  const db::Kernel& kernel = entry.kernel;
  // A time belongs to the problem that it was measured on, and to no other.
  const auto measured = [&](double value) {
    return match == "exact" ? std::optional<Value>(value) : std::nullopt;
  };
  const double ms = entry.trial.ms.value_or(1);
  Row row;
  row.show("operation", signature.name)
      .show("problem", key)
      .show_if(show_device, "device", entry.conditions.device.name)
      .show_if(entry.conditions.timing != "cold", "timing", entry.conditions.timing)
      .show("match", match)
      .show("tuned_for",
            match == "nearest" ? std::optional<Value>(entry.trial.problem.key) : std::nullopt)
      .show("ms", measured(ms))
      .detail("low_ms", measured(kernel.low_ms))
      .detail("high_ms", measured(kernel.high_ms))
      .show("tflops", measured(kernel.flops / ms / 1e9))
      .show("gb_per_s", measured(kernel.bytes / ms / 1e6))
      .show("of_floor", measured(kernel.floor_ms / ms))
      .show("stale", staleness(entry))
      .show("family", entry.trial.family)
      .show("parameters", entry.trial.parameters)
      .detail("atomics", Integer{kernel.atomics})
      .detail("architecture", entry.conditions.device.architecture)
      .detail("compiler", entry.conditions.compiler);
  return row.details(key).details(entry.trial.parameters);
}

std::string staleness(const DriftReport& report) {
  switch (report.drift) {
    case Drift::user_file_edited:
      return std::filesystem::path(report.file).filename().string() + " was edited";
    case Drift::other_contract: return "checked against another operation file of this name";
    case Drift::builtin_changed:
      return "tuned with another version of tilesmith or of the system's headers";
    default: return "";
  }
}

std::string staleness(const Catalog::Entry& entry) {
  if (entry.needs_audit && !entry.withdrawn()) {
    return "passed only the weaker checks of an earlier tilesmith";
  }
  return staleness(entry.drift);
}

std::set<std::string> failure_notices(const db::Connection& database, const std::string& operation,
                                      bool with_replaced) {
  std::set<std::string> notices;
  std::set<std::int64_t> withdrawn;
  const std::vector<db::KernelFailure> failures = db::kernel_failures(database, operation);
  for (const auto& [kernel, failure, withdraws] : failures) {
    if (!withdraws || !withdrawn.insert(kernel.id).second) continue;
    if (kernel.is_ptx() || (kernel.replaced && !with_replaced)) continue;
    const db::Problem& problem = kernel.trial.problem;
    notices.insert(fmt::format(
        "the {} on {} is withdrawn: {} failed on {}: {}. `tune --retry` tries it again",
        kernel.general()
            ? "general variant for " + (problem.attributes.empty() ? operation : problem.attributes)
            : "winner for " + problem.key,
        kernel.conditions.device.name, kernel.trial.variant(), failure.problem,
        failure.reason.substr(0, failure.reason.find('\n'))));
  }
  for (const db::KernelFailure& each : failures) {
    if (withdrawn.contains(each.kernel.id) || each.kernel.replaced) continue;
    notices.insert(
        fmt::format("no variant has passed {}. Kernels that failed there still serve "
                    "their own problems, but no call like that one",
                    each.failure.problem));
  }
  return notices;
}

}  // namespace tilesmith
