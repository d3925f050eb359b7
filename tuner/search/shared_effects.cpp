#include "tuner/search/shared_effects.hpp"

#include <algorithm>

namespace tilesmith {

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
