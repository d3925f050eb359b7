// Which of a database's results a query is about.
#pragma once

#include <string>
#include <vector>

#include "db/queries.hpp"
#include "db/timing.hpp"
#include "generator/manifest/problem.hpp"

namespace tilesmith {

int timing_rank(const std::string& timing);

// An empty member admits all.
struct Filter {
  std::string backend;
  std::string timing;

  bool admits(const db::Conditions& conditions) const;

  // "DATABASE has no WHAT", and what the filter kept out of sight.
  JobError nothing(const db::Connection& database, const std::string& what) const;
};

// `name` is a stored operation's, or the path of its file. Throws if the database lacks it.
std::string stored_operation(const db::Connection& database, const std::string& name);

// `name` alone, or all that are stored if it is empty.
std::vector<std::string> named_operations(const db::Connection& database, const std::string& name);

// Whether `problem` has each of `fields`' values.
bool matches(const Scope& problem, const Scope& fields);

// The same for a stored key. One from an earlier signature matches only if there are no fields.
bool key_matches(const Signature& signature, const std::string& key, const Scope& fields);

}  // namespace tilesmith
