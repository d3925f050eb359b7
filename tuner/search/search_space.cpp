#include "tuner/search/search_space.hpp"

#include <algorithm>
#include <random>

#include "generator/space/space.hpp"
#include "support/lists.hpp"

namespace tilesmith {
namespace {

constexpr int mutants_per_leader = 500;
constexpr int changes_per_mutant = 3;

}  // namespace

std::optional<std::size_t> SearchSpace::find(const Variant& variant) const {
  const auto family = std::ranges::find(origins, variant.family) - origins.begin();
  const Point wanted{static_cast<std::size_t>(family), variant.config};
  const auto found = std::ranges::lower_bound(points, wanted);
  if (found == points.end() || *found != wanted) return std::nullopt;
  return found - points.begin();
}

void SearchSpace::include(const std::vector<Variant>& variants, const BuildContext& context,
                          const Scope& pinned) {
  for (const std::size_t family : sampled) {
    std::vector<Configuration> configs;
    for (const Variant& variant : variants) {
      if (variant.family == origins[family]) configs.push_back(variant.config);
    }
    for (Configuration& config :
         valid_among(std::move(configs), *origins[family], context, pinned)) {
      points.push_back({family, std::move(config)});
    }
  }
  points = distinct(std::move(points));
}

SearchSpace search_space(const std::vector<const Family*>& families, const BuildContext& context,
                         const Scope& pinned, std::uint64_t seed) {
  SearchSpace result{.origins = families};
  std::string reasons;
  for (const Family* family : families) {
    Space space = list_space(*family, context, pinned, seed);
    result.points.reserve(result.points.size() + space.configs.size());
    for (Configuration& config : space.configs) {
      result.points.push_back({result.families.size(), std::move(config)});
    }
    if (space.estimated_size) result.sampled.push_back(result.families.size());
    result.families.push_back(family->parameters);
    reasons += "\n  " + family->name + ": " + space.why_empty;
  }
  if (result.points.empty()) throw JobError("no family has a variant for the problem" + reasons);
  return result;
}

std::size_t differing_parameters(const Configuration& a, const Configuration& b) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < a.size(); ++i) count += a[i] == b[i] ? 0 : 1;
  return count;
}

std::vector<Variant> surroundings(const std::vector<Variant>& leaders, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Variant> found;
  for (const Variant& leader : leaders) {
    const std::vector<Parameter>& parameters = leader.family->parameters;
    if (parameters.empty()) continue;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      for (std::size_t value = 0; value < parameters[i].values.size(); ++value) {
        found.emplace_back(leader).config[i] = static_cast<std::uint16_t>(value);
      }
    }
    for (int mutant = 0; mutant < mutants_per_leader; ++mutant) {
      Configuration& config = found.emplace_back(leader).config;
      for (int change = 0; change < changes_per_mutant; ++change) {
        const std::size_t i = random() % parameters.size();
        config[i] = static_cast<std::uint16_t>(random() % parameters[i].values.size());
      }
    }
  }
  return found;
}

}  // namespace tilesmith
