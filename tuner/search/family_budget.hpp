// Shares the trials among the families.
#pragma once

#include <optional>
#include <span>

namespace tilesmith {

struct FamilyProgress {
  std::size_t tried = 0;  // Those that await their results included.
  std::size_t untried = 0;
  std::optional<double> best_ms;
};

// The family that should get the next trial, if any has points left.
std::optional<std::size_t> next_family(std::span<const FamilyProgress> families);

}  // namespace tilesmith
