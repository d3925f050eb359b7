// Tells standard error how the work is going: a line for each card that is redrawn on a terminal,
// and a plain line now and then anywhere else.
#pragma once

#include <atomic>
#include <chrono>
#include <string>

#include "support/reporter.hpp"
#include "tuner/campaign/tune.hpp"

namespace tilesmith {

// Each card has its own. They share the screen.
class Terminal : public Reporter {
 public:
  // `label` starts each of its lines.
  explicit Terminal(std::string label = "");
  ~Terminal() override;

  void note(const std::string& line) override;
  void warn(const std::string& line) override { note("warning: " + line); }
  void progress(const Progress& state) override;

  // Shows a passing line, if it is time to. On a narrow terminal the subject gives way to the
  // status.
  void show(const std::string& subject, const std::string& status);

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  bool is_tty_;
  std::atomic<Clock::time_point> shown_ = Clock::now();
};

// Runs a campaign with a Terminal for each card. On Ctrl-C it stores the trials so far and throws
// Stopped, or ends the process if that takes more than a second.
TuneResult tune_in_terminal(const Campaign& campaign, const std::vector<DeviceName>& devices,
                            const std::string& database_path, OnWin on_win = {});

}  // namespace tilesmith
