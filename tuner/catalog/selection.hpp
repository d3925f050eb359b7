// Which of a database's results a query is about.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/objective.hpp"
#include "db/queries.hpp"
#include "db/timing.hpp"
#include "generator/manifest/problem.hpp"

namespace tilesmith {

// An open database, and which of its results are wanted. An empty member admits all.
struct Selection {
  // `device` may name one card, but selects all of its back end. `fields` are NAME=VALUE.
  Selection(const std::string& path, const std::vector<std::string>& fields,
            const std::string& device, std::string timing, std::string objective = "");

  bool admits(const db::Conditions& conditions) const;
  bool is_of_campaign(const db::Shipped& kernel) const;

  // Those that have the values of `settings`. `operation` is as for stored_operation().
  std::vector<db::Problem> problems(const std::string& operation) const;
  void for_each_trial(const std::vector<db::Problem>& problems,
                      const std::function<void(const db::LoggedTrial&)>& visit) const;

  // Why it is no longer current, or nothing.
  const std::string& staleness(const db::Trial& trial) const;

  // "DATABASE has no WHAT", and what was kept out of sight.
  JobError nothing(const std::string& what) const;

  std::vector<Setting> settings;
  std::string backend;
  std::string timing;
  std::string objective;
  db::Connection database;

  // The keys of a campaign's problems, and of their attributes.
  struct CampaignKeys {
    std::set<std::string> problems;
    std::set<std::string> attributes;
    bool has_portfolio = false;
  };
  std::optional<CampaignKeys> campaign;

 private:
  mutable std::map<std::string, std::string> staleness_;  // By source hash.
};

Signature stored_signature(const db::Connection& database, const std::string& operation);

// `name` is a stored operation's, or the path of its file. Throws if the database lacks it.
std::string stored_operation(const db::Connection& database, const std::string& name);

// `name` alone, or all that are stored if it is empty.
std::vector<std::string> named_operations(const db::Connection& database, const std::string& name);

Scope attributes_among(const Signature& signature, Scope fields);

// Whether `problem` has each of `fields`' values.
bool matches(const Scope& problem, const Scope& fields);

}  // namespace tilesmith
