// Finds the launches that a device would refuse, from the compiler's report alone.
#pragma once

#include <string>

#include "generator/manifest/family.hpp"

namespace tilesmith {

// Why a kernel of `plan` cannot be launched on the context's problem. Empty if nothing in the
// compiler's `log` stands in its way.
std::string exceeded_launch_limit(const Node& plan, const std::string& log,
                                  const BuildContext& context);

// That of the launch whose kernel has the most registers. Nothing but on NVIDIA's GPUs.
std::optional<double> plan_occupancy(const Node& plan, const std::string& log,
                                     const BuildContext& context);

}  // namespace tilesmith
