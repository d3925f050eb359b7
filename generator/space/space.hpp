// The variants of a family that are worth trying on one problem and device.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "generator/manifest/family.hpp"

namespace tilesmith {

struct Space {
  // In the manifest's order, the last parameter varying fastest.
  std::vector<Configuration> configs;
  std::string why_empty;
  std::optional<double> estimated_size;  // Set if the configurations are only a sample.
};

// Applies the family's constraints and guards, the device's limits, max_workspace and
// `deterministic`, each as soon as the parameters that it mentions have values. A parameter that
// `pinned` names takes only that value. A space too large to list is sampled, by `seed`.
Space list_space(const Family& family, const BuildContext& context, const Scope& pinned = {},
                 std::uint64_t seed = 0);

// Those of `configs` that the whole space has. The family must meet its requirements.
std::vector<Configuration> valid_among(std::vector<Configuration> configs, const Family& family,
                                       const BuildContext& context, const Scope& pinned);

// Separates the settings that name a parameter of one of `families` from the rest.
Scope take_pins(std::vector<Setting>& settings, const std::vector<const Family*>& families);

// What runtime::schedule reports as workspace_bytes for buffers of these sizes, padding included.
Node scratch_span(const std::vector<Node>& sizes);

}  // namespace tilesmith
