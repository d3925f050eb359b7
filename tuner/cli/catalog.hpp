// What a database has to offer for one operation. It needs neither a device nor the operation's
// files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/queries.hpp"
#include "generator/problem.hpp"
#include "generator/sources.hpp"
#include "runtime/choice.hpp"
#include "tuner/cli/table.hpp"

namespace tilesmith {

// The stored operation that `name` stands for: its own name, or the path of its file.
std::string stored_operation(const db::Connection& database, const std::string& name);

Signature stored_signature(const db::Connection& database, const std::string& operation);

// Whether `problem` has each of `fields`' values.
bool matches(const Scope& problem, const Scope& fields);

class Catalog {
 public:
  struct Entry : db::Shipped {
    Scope problem;
    DriftReport drift;
  };

  Catalog(const db::Connection& database, const std::string& operation);

  // What an exported header would run for `problem` on `device`, given aligned pointers; or null.
  const Entry* choose(const Scope& problem, const db::Device& device,
                      const std::string& timing) const;

  // `entry` as the answer for `problem`.
  Row row(const Entry& entry, const Scope& problem, bool show_device) const;

  std::string match_name(const Entry& entry, const Scope& problem) const;

  const Signature signature;
  std::vector<Entry> entries;
};

// Why a stored result is no longer current, or nothing.
std::string staleness(const DriftReport& report);

}  // namespace tilesmith
