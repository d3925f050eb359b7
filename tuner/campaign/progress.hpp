// Tells standard error how a campaign is going: one line that is redrawn on a terminal, and a plain
// line now and then anywhere else.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "tuner/process/channel.hpp"

namespace tilesmith {

class Progress {
 public:
  struct State {
    std::string problem;  // With its place in the campaign.
    std::string stage;
    std::size_t trials = 0;
    std::size_t failures = 0;
    std::optional<double> best_ms;
    std::optional<Seconds> left;  // In the whole campaign.

    // "12 trials (2 failed)".
    std::string tally() const;
  };

  Progress();
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // Shows `state` if it is time to.
  void refresh();

  // A line that stays.
  void say(const std::string& line);

  State state;

 private:
  using Clock = std::chrono::steady_clock;

  std::string status() const;

  bool terminal_;
  Clock::time_point shown_ = Clock::now();
};

// `text` with control characters made visible, so that it cannot steer a terminal.
std::string printable(std::string_view text);

}  // namespace tilesmith
