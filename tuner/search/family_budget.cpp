#include "tuner/search/family_budget.hpp"

#include <algorithm>
#include <cmath>

namespace tilesmith {
namespace {

constexpr std::size_t opening_trials = 3;

// A family that has no time yet counts as slow, but not as hopeless.
double slowdown(const FamilyProgress& family, double leader_ms) {
  if (!family.best_ms) return 4;
  return *family.best_ms > leader_ms ? *family.best_ms / leader_ms : 1;
}

// The logarithm of what one more trial is expected to gain on the leader. How far a family's
// optimum lies below its best so far, in log time, is taken to be exponentially distributed, with a
// mean that shrinks as the family is searched. The mean is generous, because a family that starts
// from random points must be able to catch up with one that starts from hints.
double worth(const FamilyProgress& family, double leader_ms) {
  const auto tried = static_cast<double>(family.tried);
  const double headroom = 4 / std::sqrt(tried);
  const double gap = std::log(slowdown(family, leader_ms));
  // A slow variant also holds the device for longer, though it compiles as fast as any.
  const double cost = gap / 2;
  return std::log(headroom / tried) - gap / headroom - cost;
}

}  // namespace

std::optional<std::size_t> next_family(std::span<const FamilyProgress> families) {
  double leader_ms = HUGE_VAL;
  for (const FamilyProgress& family : families) {
    leader_ms = std::min(leader_ms, family.best_ms.value_or(HUGE_VAL));
  }
  const auto claim = [&](const FamilyProgress& family) {
    const bool opening = family.tried < opening_trials;
    return std::pair(opening,
                     opening ? -static_cast<double>(family.tried) : worth(family, leader_ms));
  };
  std::optional<std::size_t> next;
  for (std::size_t i = 0; i < families.size(); ++i) {
    if (families[i].untried == 0) continue;
    if (!next || claim(families[i]) > claim(families[*next])) next = i;
  }
  return next;
}

}  // namespace tilesmith
