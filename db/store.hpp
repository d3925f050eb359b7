// Writes one run's results. Trials wait in memory for a moment and then share one short
// transaction, which keeps a slow disk off the tuner's path and lets other writers in.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "db/records.hpp"
#include "db/sqlite.hpp"

namespace tilesmith::db {

class Store {
 public:
  Store(const Connection& connection, const Conditions& conditions, const std::string& version,
        std::int64_t seed);

  // Must come before any trial of it.
  void add_source(const Source& source);

  void add_trial(Trial trial);

  // Writes the waiting trials, this one and its kernel at once: all or nothing.
  void add_kernel(const Trial& trial, const Kernel& kernel, std::string_view image);

  void flush();
  void flush_if_due();

 private:
  std::int64_t insert(const Trial& trial) const;

  const Connection& connection_;
  std::string run_uuid_;  // Not its id, which a merge may change meanwhile.
  std::vector<Trial> waiting_;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace tilesmith::db
