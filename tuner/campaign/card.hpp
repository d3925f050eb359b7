// All that one card needs during a campaign. No two cards share any of it.
#pragma once

#include <fmt/format.h>

#include <mutex>
#include <optional>
#include <utility>

#include "db/schema.hpp"
#include "runtime/shared_library.hpp"
#include "support/units.hpp"
#include "tuner/campaign/problem_run.hpp"
#include "tuner/campaign/space_edits.hpp"

namespace tilesmith {

// It stands between its session and the caller's reporter, to know how far the work has come.
class Card : Reporter {
 public:
  // Throws runtime::Unavailable if the device does not open.
  Card(const MeasureSettings& settings, std::string name, Reporter& reporter, std::stop_token stop)
      : name_(std::move(name)), reporter_(reporter), session_(settings, *this, std::move(stop)) {}

  // Opens the database, and records under which conditions the card's trials run.
  void begin(const Campaign& campaign, const std::string& database_path) {
    const Operation& operation = *campaign.operation;
    db::Conditions conditions = session_.conditions(operation);
    conditions.objective = campaign.objective;
    database_ = db::open_or_create(database_path);
    store_.emplace(*database_, conditions, TILESMITH_VERSION, session_.settings.seed);
    for (const Family& family : operation.families) {
      store_->add_source({family.hash, operation.name(), family.name, operation.signature_notation,
                          family.files, user_hash(operation.files), basis_of(operation, family)});
    }
    run_.emplace(Run{campaign, session_, *database_, *store_, *this, session_.progress});
    note(fmt::format("Tuning {} on {} ({}) with {}", operation.name(), conditions.device.name,
                     conditions.device.architecture, conditions.compiler));
  }

  // For a campaign that ends early: stores the trials, and says once how far the problem had come.
  // Any thread may call it.
  void keep_what_is_done() {
    const char* loss = "";
    try {
      store_->flush();
    } catch (const db::Error&) {
      loss = ". The last second's results could not be stored";
    }
    const std::lock_guard lock(mutex_);
    if (latest_.problem.empty() || std::exchange(has_stopped_, true)) return;
    std::string line = latest_.problem + ": stopped after " + latest_.tally();
    if (latest_.best_ms) {
      line += fmt::format(", best {}: {}", format_time(*latest_.best_ms), latest_.best_variant);
    }
    note(line + loss + ". The same command resumes.");
  }

  bool still_opens() const {
    try {
      const Worker probe(session_.settings.device, session_.heartbeat,
                         session_.settings.worker_program);
      return true;
    } catch (const runtime::Unavailable&) {
      return false;
    }
  }

  DeviceSession& session() { return session_; }
  const Run& run() const { return *run_; }  // After begin().

 private:
  void note(const std::string& line) override { reporter_.note(line); }
  void warn(const std::string& line) override { reporter_.warn(line); }

  void progress(const Progress& state) override {
    Progress named = state;
    named.card = name_;
    reporter_.progress(named);
    const std::lock_guard lock(mutex_);
    latest_ = std::move(named);
  }

  std::string name_;
  Reporter& reporter_;
  std::mutex mutex_;  // For the next two.
  Progress latest_;
  bool has_stopped_ = false;
  std::optional<db::Connection> database_;
  std::optional<db::Store> store_;
  DeviceSession session_;
  std::optional<Run> run_;
};

}  // namespace tilesmith
