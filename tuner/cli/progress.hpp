// Tells standard error how a campaign is going: a line for each card that is redrawn on a terminal,
// and a plain line now and then anywhere else.
#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>

#include "support/child_process.hpp"

namespace tilesmith {

// Each thread has its own. They share the screen.
class Progress {
 public:
  struct State {
    std::string problem;  // With its place in the campaign.
    std::string stage;
    std::size_t trials = 0;
    std::size_t failures = 0;
    std::optional<double> best_ms;
    std::string best_variant;
    std::optional<Seconds> left;  // In the whole campaign.

    // "12 trials (2 failed)".
    std::string tally() const;
  };

  // `label` starts each of its lines.
  explicit Progress(std::string label = "");
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // These show `state`, or something else, if it is time to. On a narrow terminal the subject gives
  // way to the status.
  void refresh();
  void show(const std::string& subject, const std::string& status);

  // A line that stays.
  void say(const std::string& line);

  // Says, once, how far the problem had come at the last refresh. Any thread may call this one.
  void say_stopped(bool all_stored);

  State state;

 private:
  using Clock = std::chrono::steady_clock;

  void print(const std::string& line) const;

  std::string label_;
  bool terminal_;
  Clock::time_point shown_ = Clock::now();
  std::mutex mutex_;  // For the next two.
  State refreshed_;
  bool stopped_ = false;
};

}  // namespace tilesmith
