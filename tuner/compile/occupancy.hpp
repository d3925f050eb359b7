// Theoretical occupancy on NVIDIA's GPUs, from the compiler's report alone.
#pragma once

#include <algorithm>
#include <optional>

#include "db/records.hpp"
#include "generator/manifest/target.hpp"
#include "runtime/command.hpp"

namespace tilesmith {

// The share of a multiprocessor's warps that blocks of `launch` can fill, however large its grid.
// `kernel` is the report for its kernel. Nothing on other devices.
inline std::optional<double> occupancy(const runtime::Launch& launch, const db::Resources& kernel,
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

}  // namespace tilesmith
