// What a timed call follows. Times of different modes are never ranked against each other.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "support/error.hpp"

namespace tilesmith {

enum class Timing {
  after_writer,  // A plain kernel that has just written one input. The others are in no cache.
  cold,          // The same call on other buffers. Its inputs are in no cache.
  warm,          // The same call has just run.
};

// In the order of preference, where results of several modes could serve. The first is the default.
inline const std::vector<std::string> timing_names{"after_writer", "cold", "warm"};

inline const std::string& name(Timing timing) { return timing_names.at(static_cast<int>(timing)); }

// Its place among them.
inline int timing_rank(const std::string& timing) {
  return static_cast<int>(std::ranges::find(timing_names, timing) - timing_names.begin());
}

inline Timing read_timing(const Location& where, const std::string& text) {
  require_known(where, "timing", text, timing_names);
  return static_cast<Timing>(timing_rank(text));
}

}  // namespace tilesmith
