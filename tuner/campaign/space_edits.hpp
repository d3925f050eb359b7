// Keeps a family's results when an edit of its manifest changes only which variants it has.
#pragma once

#include "db/sqlite.hpp"
#include "generator/manifest/operation.hpp"
#include "support/reporter.hpp"

namespace tilesmith {

// A hash of all that decides a variant's binary, plan and checks. That leaves out the manifest's
// lists of values and its constraints, but not what follows from them, such as a default variant
// that serves as the reference.
std::string basis_of(const Operation& operation, const Family& family);

// Gives each family the hash under which the database has results of the same basis, so that they
// count as its own. Stored kernels are withdrawn for as long as it lacks their variants.
void adopt_stored_versions(Operation& operation, const db::Connection& database,
                           Reporter& reporter);

// Whether the variant meets its family's constraints on the problem.
bool meets_constraints(const Variant& variant, const BuildContext& context);

}  // namespace tilesmith
