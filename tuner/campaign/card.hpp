// All that one card needs during a campaign. No two cards share any of it.
#pragma once

#include <mutex>
#include <optional>

#include "tuner/campaign/problem_run.hpp"

namespace tilesmith {

// It stands between its session and the caller's reporter, to know how far the work has come.
class Card : Reporter {
 public:
  // Throws runtime::Unavailable if the device does not open.
  Card(const MeasureSettings& settings, std::string name, Reporter& reporter, std::stop_token stop);

  // Opens the database, and records under which conditions the card's trials run.
  void begin(const Campaign& campaign, const std::string& database_path);

  // For a campaign that ends early: stores the trials, and says once how far the problem had come.
  // Any thread may call it.
  void keep_what_is_done();

  bool still_opens() const;

  DeviceSession& session() { return session_; }
  const Run& run() const { return *run_; }  // After begin().

 private:
  void note(const std::string& line) override { reporter_.note(line); }
  void warn(const std::string& line) override { reporter_.warn(line); }
  void progress(const Progress& state) override;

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
