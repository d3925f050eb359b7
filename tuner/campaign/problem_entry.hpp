// An entry of a campaign's `problems`, or a command line's fields, and the problems that it makes.
#pragma once

#include "tuner/campaign/campaign.hpp"

namespace tilesmith {

// Stands for every combination of its fields' values.
struct ProblemEntry {
  Location where;
  std::vector<std::vector<Setting>> fields;  // Each value as written, so perhaps a range.
  std::optional<double> budget_factor;
};

ProblemEntry read_entry(const Yaml& yaml, const Signature& signature);

// A problem that comes again counts once.
void add_problems(std::vector<ProblemEntry> entries, Campaign& campaign);

}  // namespace tilesmith
