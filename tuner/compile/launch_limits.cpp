#include "tuner/compile/launch_limits.hpp"

#include <fmt/format.h>

#include "runtime/plan.hpp"
#include "tuner/backend/cuda/cuda.hpp"
#include "tuner/compile/occupancy.hpp"

namespace tilesmith {
namespace {

constexpr Integer registers_in_block = 65536;

using runtime::round_up;

// A binary's kernels differ in their needs, and in their blocks.
db::Resources kernel_resources(const std::string& log, const std::string& kernel) {
  const std::string heading = "Compiling entry function '";
  const std::size_t start = log.find(heading + kernel + "'");
  if (start == std::string::npos) return {};
  return read_ptxas_report(log.substr(start, log.find(heading, start + 1) - start));
}

std::string exceeded_limit(const runtime::Launch& launch, const db::Resources& needs,
                           Integer max_shared_bytes) {
  // As in cuda_occupancy.h: a thread's registers come in eights, and a block's warps in fours.
  const Integer threads = Integer{launch.block[0]} * launch.block[1] * launch.block[2];
  if (round_up(needs.registers.value_or(0), 8) * round_up(threads, 128) > registers_in_block) {
    return fmt::format("{} threads of {} take {} registers each, and a block has {}", threads,
                       launch.kernel, *needs.registers, registers_in_block);
  }
  if (needs.shared_bytes.value_or(0) + launch.shared_bytes > max_shared_bytes) {
    return fmt::format(
        "{} takes {} static and {} dynamic bytes of shared memory, and a block has {}",
        launch.kernel, needs.shared_bytes.value_or(0), launch.shared_bytes, max_shared_bytes);
  }
  return "";
}

}  // namespace

std::string exceeded_launch_limit(const Node& plan, const std::string& log,
                                  const BuildContext& context) {
  if (context.target.backend != "cuda") return "";
  const Scope call = context.known();
  std::string why;
  const auto schedule = runtime::schedule(plan, call, runtime::aligned_address, &why);
  if (!schedule) return why;
  for (const runtime::Command& command : schedule->commands) {
    const auto* launch = std::get_if<runtime::Launch>(&command);
    if (launch == nullptr) continue;
    why = exceeded_limit(*launch, kernel_resources(log, launch->kernel),
                         as_integer(call.at("max_shared_bytes")));
    if (!why.empty()) break;
  }
  return why;
}

std::optional<double> plan_occupancy(const Node& plan, const std::string& log,
                                     const BuildContext& context) {
  if (context.target.backend != "cuda") return std::nullopt;
  const auto schedule = runtime::schedule(plan, context.known(), runtime::aligned_address);
  if (!schedule) return std::nullopt;
  const std::optional<Integer> most = read_ptxas_report(log).registers;
  std::optional<double> first;  // Should this problem not launch that kernel.
  for (const runtime::Command& command : schedule->commands) {
    const auto* launch = std::get_if<runtime::Launch>(&command);
    if (launch == nullptr) continue;
    const db::Resources needs = kernel_resources(log, launch->kernel);
    if (needs.registers == most) return occupancy(*launch, needs, context.target);
    if (!first) first = occupancy(*launch, needs, context.target);
  }
  return first;
}

}  // namespace tilesmith
