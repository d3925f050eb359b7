#include "tuner/cli/catalog.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "generator/operation.hpp"
#include "runtime/notation.hpp"
#include "runtime/plan.hpp"

namespace tilesmith {

std::string stored_operation(const db::Connection& database, const std::string& name) {
  std::string operation = looks_like_path(name) ? load_operation(name).name() : name;
  std::vector<std::string> known = db::operations(database);
  if (std::ranges::count(known, operation) > 0) return operation;
  for (const std::string& each : builtin_operations()) {
    if (std::ranges::count(known, each) == 0) known.push_back(each);
  }
  if (!looks_like_path(name)) require_known({}, "operation", name, known);
  throw JobError(fmt::format("{} has no results for {}", database.path(), operation));
}

Signature stored_signature(const db::Connection& database, const std::string& operation) {
  return runtime::read_signature(runtime::read_tree(db::latest_signature(database, operation)));
}

bool matches(const Scope& problem, const Scope& fields) {
  return std::ranges::all_of(
      fields, [&](const auto& field) { return problem.at(field.first) == field.second; });
}

Catalog::Catalog(const db::Connection& database, const std::string& operation)
    : signature(stored_signature(database, operation)) {
  std::map<std::string, DriftReport> drifts;
  for (const db::Shipped& shipped : db::shipped(database, operation)) {
    const std::optional<Scope> problem = try_problem_from_key(signature, shipped.trial.problem.key);
    if (!problem) continue;
    const std::string& hash = shipped.trial.source_hash;
    if (!drifts.contains(hash)) drifts[hash] = find_drift(db::source(database, hash).files);
    entries.push_back({shipped, *problem, drifts[hash]});
  }
}

const Catalog::Entry* Catalog::choose(const Scope& problem, const db::Device& device,
                                      const std::string& timing) const {
  std::vector<const Entry*> usable;
  std::vector<runtime::Offer> offers;
  for (const Entry& entry : entries) {
    if (entry.drift.drift == Drift::user_file_edited) continue;
    if (!entry.general() && entry.conditions.timing != timing) continue;
    usable.push_back(&entry);
    offers.push_back({entry.conditions.device.name,
                      entry.conditions.device.architecture,
                      entry.problem,
                      entry.general(),
                      {}});
  }
  Scope call = runtime::with_buffers_at(signature, problem, runtime::aligned_address);
  call["sm_count"] = device.sm_count;
  for (const std::size_t index : runtime::rank(
           signature, offers, {device.name, device.architecture, device.sm_count}, call)) {
    if (runtime::schedule(runtime::read_tree(usable[index]->kernel.plan), call, 0))
      return usable[index];
  }
  return nullptr;
}

std::string Catalog::match_name(const Entry& entry, const Scope& problem) const {
  return entry.general() ? "general" : entry.problem == problem ? "exact" : "nearest";
}

Row Catalog::row(const Entry& entry, const Scope& problem, bool show_device) const {
  const std::string key = problem_key(signature, problem);
  const std::string match = match_name(entry, problem);
  const db::Kernel& kernel = entry.kernel;
  // A time belongs to the problem that it was measured on, and to no other.
  const auto measured = [&](double value) {
    return match == "exact" ? std::optional<Value>(value) : std::nullopt;
  };
  const double ms = entry.trial.ms.value_or(1);
  Row row;
  row.show("operation", signature.name).show("problem", key);
  (row.*(show_device ? &Row::show : &Row::detail))("device", entry.conditions.device.name);
  (row.*(entry.conditions.timing != "cold" ? &Row::show : &Row::detail))("timing",
                                                                         entry.conditions.timing);
  row.show("match", match)
      .show("tuned_for",
            match == "nearest" ? std::optional<Value>(entry.trial.problem.key) : std::nullopt)
      .show("ms", measured(ms))
      .detail("low_ms", measured(kernel.low_ms))
      .detail("high_ms", measured(kernel.high_ms))
      .show("tflops", measured(kernel.flops / ms / 1e9))
      .show("gb_per_s", measured(kernel.bytes / ms / 1e6))
      .show("of_floor", measured(kernel.floor_ms / ms))
      .show("stale", staleness(entry.drift))
      .show("family", entry.trial.family)
      .show("parameters", entry.trial.parameters)
      .detail("architecture", entry.conditions.device.architecture)
      .detail("compiler", entry.conditions.compiler);
  return row.details(key).details(entry.trial.parameters);
}

std::string staleness(const DriftReport& report) {
  switch (report.drift) {
    case Drift::user_file_edited: return report.file + " was edited";
    case Drift::builtin_changed: return "tuned by another version of tilesmith";
    default: return "";
  }
}

}  // namespace tilesmith
