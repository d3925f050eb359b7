// The valid variants of one problem, over all its families, as numbered points.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "generator/manifest/family.hpp"

namespace tilesmith {

struct SearchSpace {
  struct Point {
    std::size_t family = 0;
    Configuration config;

    auto operator<=>(const Point&) const = default;
  };

  std::vector<std::vector<Parameter>> families;
  std::vector<Point> points;

  // The rest is only for a space that search_space() made.

  Variant variant(std::size_t point) const {
    return {origins[points[point].family], points[point].config};
  }
  std::optional<std::size_t> find(const Variant& variant) const;

  bool is_sampled() const { return !sampled.empty(); }

  // Adds those of `variants` that are valid but were not drawn. This renumbers the points.
  void include(const std::vector<Variant>& variants, const BuildContext& context,
               const Scope& pinned);

  std::vector<const Family*> origins;
  std::vector<std::size_t> sampled;  // The families that were too large to list.
};

// Points are in order of family, then of configuration. Throws JobError if there are none.
SearchSpace search_space(const std::vector<const Family*>& families, const BuildContext& context,
                         const Scope& pinned, std::uint64_t seed = 0);

std::size_t differing_parameters(const Configuration& a, const Configuration& b);

// Variants, valid or not, that differ from a leader in one parameter, and some that differ in a
// few.
std::vector<Variant> surroundings(const std::vector<Variant>& leaders, std::uint64_t seed);

}  // namespace tilesmith
