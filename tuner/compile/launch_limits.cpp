// From the compiler's report alone: the launches that a device would refuse, and their occupancy.
#include <fmt/format.h>

#include <algorithm>

#include "runtime/plan.hpp"
#include "tuner/backend/cuda/cuda.hpp"
#include "tuner/compile/build.hpp"

namespace tilesmith {
namespace {

constexpr Integer registers_in_block = 65536;

using runtime::round_up;

// A binary's kernels differ in these, and in their blocks.
db::Resources needs_of(const runtime::Launch& launch, const std::string& log) {
  return read_ptxas_report(kernel_report(log, launch.kernel));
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
  std::string why;
  for (const runtime::Launch& launch : context.launches(plan, &why)) {
    why = exceeded_limit(launch, needs_of(launch, log),
                         as_integer(context.known().at("max_shared_bytes")));
    if (!why.empty()) break;
  }
  return why;
}

std::optional<double> occupancy(const runtime::Launch& launch, const db::Resources& kernel,
                                const Target& target) {
  struct Multiprocessor {
    Integer warps;
    Integer blocks;
  };
  static const std::map<Integer, Multiprocessor> known{
      {70, {64, 32}},  {75, {32, 16}},  {80, {64, 32}},  {86, {48, 16}},
      {87, {48, 16}},  {89, {48, 24}},  {90, {64, 32}},  {100, {64, 32}},
      {103, {64, 32}}, {110, {48, 24}}, {120, {48, 24}}, {121, {48, 24}}};
  const Scope device = facts(target);
  const auto found = known.find(as_integer(device.at("arch")));
  if (found == known.end() || !kernel.registers) return std::nullopt;
  const auto& [arch, most] = *found;

  const auto units = [](Integer value, Integer unit) {
    return std::max<Integer>((value + unit - 1) / unit, 1);
  };
  const Integer warps = units(Integer{launch.block[0]} * launch.block[1] * launch.block[2], 32);
  // Each of four schedulers has 64 units of 256 registers, and a warp takes whole units.
  const Integer warps_by_registers = 4 * (64 / units(*kernel.registers, 8));
  // Since Ampere, the system takes 1 KiB of shared memory for each block.
  const Integer reserved = arch >= 80 ? 1024 : 0;
  const Integer unit = arch >= 80 ? 128 : 256;
  const Integer blocks_by_shared =
      (as_integer(device.at("max_shared_bytes")) + reserved) / unit /
      units(kernel.shared_bytes.value_or(0) + launch.shared_bytes + reserved, unit);
  const Integer blocks =
      std::min({most.blocks, most.warps / warps, warps_by_registers / warps, blocks_by_shared});
  return as_real(blocks * warps) / as_real(most.warps);
}

std::optional<double> plan_occupancy(const Node& plan, const std::string& log,
                                     const BuildContext& context) {
  if (context.target.backend != "cuda") return std::nullopt;
  const std::optional<Integer> most = read_ptxas_report(log).registers;
  std::optional<double> first;  // Should this problem not launch that kernel.
  for (const runtime::Launch& launch : context.launches(plan)) {
    const db::Resources needs = needs_of(launch, log);
    if (needs.registers == most) return occupancy(launch, needs, context.target);
    if (!first) first = occupancy(launch, needs, context.target);
  }
  return first;
}

}  // namespace tilesmith
