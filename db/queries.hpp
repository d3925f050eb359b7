// Everything that the program reads from a database.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "db/records.hpp"
#include "db/sqlite.hpp"

namespace tilesmith::db {

std::vector<std::string> operations(const Connection& connection);
std::vector<Problem> problems(const Connection& connection, const std::string& operation);

Source source(const Connection& connection, const std::string& hash);

// The signature under which the operation's latest trial ran.
std::string latest_signature(const Connection& connection, const std::string& operation);

// Oldest first.
std::vector<LoggedTrial> trials(const Connection& connection, const Problem& problem);

// The operation's winners and general variants on every device, none of them refuted.
std::vector<Shipped> shipped(const Connection& connection, const std::string& operation);

std::string binary(const Connection& connection, const std::string& hash);

// Variants that were wrong or crashed at any size, by source hash and parameters, with the reason.
using Refutations = std::map<std::pair<std::string, std::string>, std::string>;
Refutations refuted(const Connection& connection, const std::string& attributes,
                    const std::string& architecture, const std::string& compiler);

}  // namespace tilesmith::db
