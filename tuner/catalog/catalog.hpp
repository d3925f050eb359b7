// What a database has to offer for one operation. It needs neither a device nor the operation's
// files.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "db/queries.hpp"
#include "generator/manifest/operation.hpp"
#include "runtime/choice.hpp"

namespace tilesmith {

Signature stored_signature(const db::Connection& database, const std::string& operation);

// How a version of a family has changed since it was stored. `current` may be null.
DriftReport drift_of(const db::SourceRecord& source, const Operation* current);

class Catalog {
 public:
  struct Entry : db::Shipped {
    Scope problem;
    DriftReport drift;
    // A user's kernel that has passed only the weaker checks of an earlier tilesmith.
    bool needs_audit = false;

    // It no longer computes what the user's files say, so it may not ship.
    bool withdrawn() const { return drift.drift >= Drift::other_contract; }

    // What its image was compiled for.
    std::string architecture() const {
      const std::string& tuned_on = conditions.device.architecture;
      return is_ptx() ? ptx_architecture(tuned_on) : tuned_on;
    }
  };

  // Entries are judged against `current`, if given, or else against the latest that is not stale.
  Catalog(const db::Connection& database, const std::string& operation,
          const Operation* current = nullptr);

  // What an exported header would run for `problem` on `device`, given aligned pointers; or null.
  const Entry* choose(const Scope& problem, const db::DeviceModel& device,
                      const std::string& timing) const;

  const Signature signature;
  std::vector<Entry>
      entries;  // Their plans have the guards that their variants' failures call for.

 private:
  void mark_other_contracts(const std::map<std::string, std::string>& contracts,
                            const Operation* current);
  void keep_best_of_each();
  void confine_entries(const db::Connection& database, const std::string& operation);

  mutable std::vector<runtime::Offer> offers_;  // One for each entry, from the first choice on.
};

}  // namespace tilesmith
