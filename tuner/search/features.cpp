#include <algorithm>
#include <cmath>

#include "tuner/search/gaussian_process.hpp"

namespace tilesmith {
namespace {

// Size matters most in a number, but neighbouring values can still differ sharply.
constexpr float size_weight = 1.5F;
constexpr float power_weight = 0.3F;
constexpr float identity_weight = 0.2F;
constexpr float alternative_weight = 0.5F;  // Of a word, or a number that has two values.

using Used = std::vector<std::size_t>;  // Indices of the values that some point has.

// Spreads measure(value) over 0 to 1. Empty if it is the same for all.
template <class Measure>
std::vector<float> positions(const Parameter& parameter, const Used& used, Measure measure) {
  const auto measured = [&](std::size_t index) -> double {
    return measure(runtime::as_real(parameter.values[index]));
  };
  const auto [lowest, highest] = std::ranges::minmax(used, {}, measured);
  const double range = measured(highest) - measured(lowest);
  if (!std::isnormal(range)) return {};
  std::vector<float> result(parameter.values.size());
  for (const std::size_t index : used) {
    result[index] = static_cast<float>((measured(index) - measured(lowest)) / range);
  }
  return result;
}

std::vector<float> logarithms(const Parameter& parameter, const Used& used) {
  const auto real = [&](std::size_t index) { return runtime::as_real(parameter.values[index]); };
  const double least = real(std::ranges::min(used, {}, real));
  return positions(parameter, used,
                   [&](double value) { return std::log2(least > 0 ? value : value - least + 1); });
}

bool is_power_of_two(double value) {
  int exponent = 0;
  return value == 0 || std::frexp(value, &exponent) == 0.5;
}

Used used_values(const SearchSpace& space, std::span<const std::size_t> points,
                 std::size_t parameter, std::size_t value_count) {
  std::vector<char> seen(value_count);
  for (const std::size_t point : points) seen[space.points[point].config[parameter]] = 1;
  Used used;
  for (std::size_t index = 0; index < value_count; ++index) {
    if (seen[index] != 0) used.push_back(index);
  }
  return used;
}

}  // namespace

std::vector<Feature> features_of(const SearchSpace& space, std::span<const std::size_t> points) {
  const std::vector<Parameter>& parameters = space.families[space.points[points[0]].family];
  std::vector<Feature> features;
  float varying = 0;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const Parameter& parameter = parameters[index];
    const Used used = used_values(space, points, index, parameter.values.size());
    if (used.size() < 2) continue;
    ++varying;
    if (used.size() == 2 || std::ranges::any_of(parameter.values, runtime::is_word)) {
      features.push_back({index, {}, alternative_weight});
      continue;
    }
    features.push_back({index, {}, identity_weight});
    if (auto sizes = logarithms(parameter, used); !sizes.empty()) {
      features.push_back({index, std::move(sizes), size_weight});
    }
    if (auto powers = positions(parameter, used, is_power_of_two); !powers.empty()) {
      features.push_back({index, std::move(powers), power_weight});
    }
  }
  // Two random points are then about as alike with few parameters as with many.
  for (Feature& feature : features) feature.usual_weight *= 4 / varying;
  return features;
}

}  // namespace tilesmith
