// The order in which kernels are preferred for a call. Both forms of the header carry this file, so
// that they round alike and break ties alike.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <tuple>

namespace tilesmith::runtime {

// The square of log2(a / b), by a series because std::log2 is not constexpr. 0 counts as 1.
constexpr double squared_log_ratio(std::int64_t a, std::int64_t b) {
  double ratio = static_cast<double>(std::max<std::int64_t>(std::max(a, b), 1)) /
                 static_cast<double>(std::max<std::int64_t>(std::min(a, b), 1));
  const int doublings = 63 - __builtin_clzll(static_cast<std::uint64_t>(ratio * 1.4142));
  ratio /= static_cast<double>(std::uint64_t{1} << doublings);
  const double z = (ratio - 1) / (ratio + 1);
  const double y = z * z;
  const double low = 2 + y * (2.0 / 3 + y * (2.0 / 5 + y * (2.0 / 7)));
  const double high = 2.0 / 9 + y * (2.0 / 11 + y * (2.0 / 13 + y * (2.0 / 15)));
  const double natural = z * (low + y * y * y * y * high);
  const double logarithm = doublings + natural * 1.4426950408889634;
  return logarithm * logarithm;
}

// What a cost with no value counts as.
inline constexpr double unknown_cost = std::numeric_limits<double>::max();

// How a kernel stands to a call. The lesser is preferred: kernels from the same card before those
// from others of its architecture, then general variants, and last PTX, the newest first. From one
// card: winners with the exact sizes, kernels with a cost, cheaper first, and winners, nearer
// first.
struct Rank {
  long ptx_capability = 0;  // 0 for a binary.
  bool general = false;
  bool other_device = false;
  // The rest compare the call with the problem that a winner was tuned for.
  bool other_sizes = false;
  double distance = 0;  // The sum of squared_log_ratio over the sizes and the plan's traits.
  bool other_arguments = false;
  bool costed = false;  // If so, `distance` is its cost, and what it was tuned for does not count.

  using Key = std::tuple<long, double, bool>;

  constexpr Key key() const {
    const bool winner = !general && !costed;
    const long source = ptx_capability > 0 ? std::numeric_limits<int>::max() - ptx_capability
                                           : (general && !costed ? 1 : 0);
    const long kind = costed ? 1 : (winner && other_sizes ? 2 : 0);
    return {8 * source + (other_device ? 4 : 0) + kind, winner || costed ? distance : 0,
            winner && other_arguments};
  }
  constexpr bool operator<(const Rank& other) const { return key() < other.key(); }
};

}  // namespace tilesmith::runtime
