// The variants of a family that are worth trying on one problem and device.
#pragma once

#include <string>
#include <vector>

#include "generator/family.hpp"

namespace tilesmith {

inline constexpr std::size_t max_space_size = 5'000'000;

struct Space {
  std::vector<Choice> choices;  // In the manifest's order, the last parameter varying fastest.
  std::string why_empty;
};

// Applies the family's constraints and guards, the device's limits, max_workspace and
// `deterministic`, each as soon as the parameters that it mentions have values. A parameter that
// `pinned` names takes only that value.
Space list_space(const Family& family, const Situation& situation, const Scope& pinned = {});

// Separates the settings that name a parameter of one of `families` from the rest.
Scope take_pins(std::vector<Setting>& settings, const std::vector<const Family*>& families);

}  // namespace tilesmith
