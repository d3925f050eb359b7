// From the compiler's report alone: the launches that a device would refuse, and their occupancy.
#pragma once

#include <string>

#include "db/records.hpp"
#include "generator/manifest/family.hpp"
#include "runtime/command.hpp"

namespace tilesmith {

// Why a kernel of `plan` cannot be launched on the context's problem. Empty if nothing in the
// compiler's `log` stands in its way.
std::string exceeded_launch_limit(const Node& plan, const std::string& log,
                                  const BuildContext& context);

// The share of a multiprocessor's warps that blocks of `launch` can fill, however large its grid.
// `kernel` is the report for its kernel. Nothing on other devices.
std::optional<double> occupancy(const runtime::Launch& launch, const db::Resources& kernel,
                                const Target& target);

// That of the launch whose kernel has the most registers. Nothing but on NVIDIA's GPUs.
std::optional<double> plan_occupancy(const Node& plan, const std::string& log,
                                     const BuildContext& context);

}  // namespace tilesmith
