// The order in which kernels are preferred for a call. Both forms of the header carry this file, so
// that they round alike and break ties alike.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>

namespace tilesmith::runtime {

// The square of log2(a / b), by a series because std::log2 is not constexpr. 0 counts as 1.
constexpr double squared_log_ratio(std::int64_t a, std::int64_t b) {
  double ratio = static_cast<double>(std::max<std::int64_t>(std::max(a, b), 1)) /
                 static_cast<double>(std::max<std::int64_t>(std::min(a, b), 1));
  int doublings = 0;
  while (ratio >= 2) {
    ratio /= 2;
    ++doublings;
  }
  const double z = (ratio - 1) / (ratio + 1);
  double term = 2 * z;
  double natural = 0;
  for (int i = 1; i < 36; i += 2, term *= z * z) natural += term / i;
  const double logarithm = doublings + natural / 0.6931471805599453;
  return logarithm * logarithm;
}

// How a kernel stands to a call. The lesser is preferred: winners on the same card before those on
// others of its architecture, exact sizes before others, nearer before farther, then general
// variants, and last PTX, the newest first.
struct Rank {
  long ptx_capability = 0;  // 0 for a binary.
  bool general = false;
  bool other_device = false;
  // The rest compare the call with the problem that a winner was tuned for.
  bool other_sizes = false;
  double distance = 0;  // The sum of squared_log_ratio over the sizes and the plan's traits.
  bool other_arguments = false;

  constexpr auto key() const {
    return std::make_tuple(ptx_capability > 0, -ptx_capability, general, other_device,
                           !general && other_sizes, general ? 0 : distance,
                           !general && other_arguments);
  }
  constexpr bool operator<(const Rank& other) const { return key() < other.key(); }
};

}  // namespace tilesmith::runtime
