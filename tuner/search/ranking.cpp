#include "tuner/search/ranking.hpp"

#include <algorithm>
#include <cmath>

namespace tilesmith {
namespace {

// Tukey's lambda approximation, which is good to about 1%.
double normal_quantile(double share) {
  return 4.91 * (std::pow(share, 0.14) - std::pow(1 - share, 0.14));
}

}  // namespace

std::vector<Ranked> ranked(std::vector<Observation> results, std::size_t most) {
  const auto time = [](const Observation& result) { return result.ms.value_or(HUGE_VAL); };
  std::ranges::stable_sort(results, {}, time);
  std::vector<Ranked> ranking;
  for (const Observation& result : results) {
    const auto first_tied = std::ranges::lower_bound(results, time(result), {}, time);
    const auto first_slower = std::ranges::upper_bound(results, time(result), {}, time);
    const double slower = static_cast<double>(results.end() - first_slower) +
                          static_cast<double>(first_slower - first_tied) / 2;
    const double score = normal_quantile(slower / static_cast<double>(results.size()));
    ranking.push_back({result.point, static_cast<float>(score)});
  }
  if (ranking.size() <= most) return ranking;
  const std::size_t half = most / 2;
  for (std::size_t i = 0; i < half; ++i)
    ranking[half + i] = ranking[half + i * (ranking.size() - half) / half];
  ranking.resize(2 * half);
  return ranking;
}

SharedEffects::SharedEffects(const SearchSpace& space, std::size_t family,
                             std::span<const std::vector<Ranked>> rankings) {
  for (const Parameter& parameter : space.families[family]) {
    std::vector<Effect>& effects = effects_.emplace_back(parameter.values.size());
    for (const std::vector<Ranked>& ranking : rankings) {
      if (ranking.empty() || space.points[ranking[0].point].family == family) continue;
      const std::vector<Parameter>& others = space.families[space.points[ranking[0].point].family];
      const auto namesake = std::ranges::find(others, parameter.name, &Parameter::name);
      if (namesake == others.end()) continue;
      for (const auto& [point, score] : ranking) {
        const Value& value =
            namesake->values[space.points[point].config[namesake - others.begin()]];
        const auto same = std::ranges::find(parameter.values, value);
        if (same == parameter.values.end()) continue;
        Effect& effect = effects[same - parameter.values.begin()];
        effect.sum += score;
        ++effect.count;
      }
    }
  }
}

float SharedEffects::guess(const Configuration& config) const {
  // A value's mean score is shrunk as if it also had this many scores of zero.
  constexpr float doubt = 3;
  float total = 0;
  for (std::size_t i = 0; i < config.size(); ++i) {
    const Effect& effect = effects_[i][config[i]];
    total += effect.sum / (effect.count + doubt);
  }
  return total;
}

}  // namespace tilesmith
