// What the commands that read a database share.
#pragma once

#include <set>
#include <string>

#include "tuner/catalog/catalog.hpp"
#include "tuner/cli/options.hpp"

namespace tilesmith {

// `name` is a stored operation's, or the path of its file.
std::string stored_operation(const db::Connection& database, const std::string& name);
Catalog open_catalog(const db::Connection& database, const std::string& name);

// The results that --device and --timing let through.
class Filter {
 public:
  explicit Filter(const QueryOptions& options);

  bool admits(const db::Conditions& conditions) const;

  // "DATABASE has no WHAT", and what the filter kept out of sight.
  JobError nothing(const std::string& what) const;

 private:
  std::string database_;
  std::string backend_;
  std::string timing_;
};

// Whether `problem` has each of `fields`' values.
bool matches(const Scope& problem, const Scope& fields);

// The same for a stored key. One from an earlier signature matches only if there are no fields.
bool key_matches(const Signature& signature, const std::string& key, const Scope& fields);

// exact, nearest or general.
std::string match_name(const Catalog::Entry& entry, const Scope& problem);

// `entry` as the answer for `problem`.
Row winner_row(const Signature& signature, const Catalog::Entry& entry, const Scope& problem,
               bool show_device);

// Why a stored result is no longer current, or nothing.
std::string staleness(const DriftReport& report);
std::string staleness(const Catalog::Entry& entry);

// A line for each stored kernel that a failure has withdrawn, and for each problem whose failures
// keep kernels from some calls. Kernels that have a successor count only if `with_replaced`.
std::set<std::string> failure_notices(const db::Connection& database, const std::string& operation,
                                      bool with_replaced = false);

}  // namespace tilesmith
