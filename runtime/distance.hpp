// How far apart two sizes are. Both forms of the header carry this file, so that they round alike
// and break ties alike.
#pragma once

#include <algorithm>
#include <cstdint>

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

}  // namespace tilesmith::runtime
