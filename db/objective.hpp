// What a race minimises. A problem has a winner for each objective.
#pragma once

#include <string>
#include <vector>

namespace tilesmith {

inline const std::string time_objective = "time";
inline const std::string energy_objective = "energy";
inline const std::vector<std::string> objective_names{time_objective, energy_objective};

}  // namespace tilesmith
