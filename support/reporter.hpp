// How the library speaks to the program that uses it, and how that program stops it.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>

namespace tilesmith {

// How far one card has come.
struct Progress {
  std::string card;     // Such as "cuda:1". Empty if there is only one.
  std::string problem;  // With its place in the campaign. Empty while the card has none.
  std::string stage;
  std::size_t trials = 0;
  std::size_t failures = 0;
  std::optional<double> best_ms;
  std::string best_variant;
  std::optional<std::chrono::duration<double>> left;  // In the whole campaign.

  // "12 trials (2 failed)".
  std::string tally() const {
    return std::to_string(trials) + (trials == 1 ? " trial" : " trials") +
           (failures > 0 ? " (" + std::to_string(failures) + " failed)" : "");
  }
};

// This one ignores everything. Each card's thread calls it, so an override must be thread-safe.
class Reporter {
 public:
  virtual ~Reporter() = default;

  virtual void note(const std::string& /*line*/) {}
  virtual void warn(const std::string& /*line*/) {}

  // Called several times a second.
  virtual void progress(const Progress& /*state*/) {}
};

// Work ended early because its stop token asked for that. What was finished is stored.
struct Stopped : std::runtime_error {
  Stopped() : std::runtime_error("stopped") {}
};

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Stopped();
}

}  // namespace tilesmith
