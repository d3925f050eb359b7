#include "generator/manifest/target.hpp"

#include <algorithm>
#include <array>

#include "generator/manifest/symbol_table.hpp"
#include "runtime/choice.hpp"

namespace tilesmith {
namespace {

struct Architecture {
  const char* name;
  Integer shared_kib;  // The most that one block can have.
  Integer sm_count;    // Of its best-known card. On Radeons, HIP counts pairs of compute units.
  Integer warp_size = 32;
  Integer infinity_cache_mib = 0;
  bool has_textures = true;

  bool is_amd() const { return name[0] == 'g'; }
};

constexpr std::array<Architecture, 23> architectures{{
    {"sm_70", 96, 80},
    {"sm_75", 64, 40},
    {"sm_80", 163, 108},
    {"sm_86", 99, 82},
    {"sm_87", 163, 16},
    {"sm_89", 99, 128},
    {"sm_90a", 227, 132},
    {"sm_100a", 227, 148},
    {"sm_103a", 227, 148},
    {"sm_110a", 227, 20},
    {"sm_120a", 99, 170},
    {"sm_121a", 99, 48},
    {"gfx908", 64, 120, 64},
    {"gfx90a", 64, 110, 64},
    {"gfx942", 64, 304, 64, 256, false},
    {"gfx950", 160, 256, 64, 256, false},
    {"gfx1030", 64, 40, 32, 128},
    {"gfx1100", 64, 48, 32, 96},
    {"gfx1101", 64, 30, 32, 64},
    {"gfx1102", 64, 16, 32, 32},
    {"gfx1151", 64, 20, 32, 32},
    {"gfx1200", 64, 16, 32, 32},
    {"gfx1201", 64, 32, 32, 64},
}};

const Architecture* find_architecture(const std::string& name) {
  const auto* found = std::ranges::find(architectures, name, &Architecture::name);
  return found == architectures.end() ? nullptr : found;
}

// Every CUDA device allows 48 KiB. The host allows as much as the largest.
Architecture chip_of(const Target& target) {
  if (const Architecture* known = find_architecture(target.architecture)) return *known;
  if (target.backend != "cuda") return {"", 227};
  std::vector<Integer> limits;
  for (const Target& each : targets_of_ptx(target.architecture)) {
    limits.push_back(chip_of(each).shared_kib);
  }
  return {"", limits.empty() ? 48 : std::ranges::min(limits)};
}

// 90 for sm_90a and for compute_90.
Integer version_of(const std::string& architecture) {
  return std::max(runtime::capability(architecture, "sm_"),
                  runtime::capability(architecture, "compute_"));
}

}  // namespace

Target typical_target(const std::string& architecture, const std::string& host_architecture) {
  if (architecture == "host") return {"host", host_architecture, 1};
  const Architecture* found = find_architecture(architecture);
  if (found == nullptr) found = find_architecture(architecture + "a");
  if (found != nullptr) return {found->is_amd() ? "hip" : "cuda", found->name, found->sm_count};
  std::vector<std::string> known{"host"};
  for (const Architecture& each : architectures) known.emplace_back(each.name);
  throw InputError({}, unknown("architecture", architecture, known));
}

std::string ptx_architecture(const std::string& architecture) {
  return "compute_" + std::to_string(version_of(architecture));
}

std::vector<Target> targets_of_ptx(const std::string& architecture) {
  const Integer oldest = runtime::capability(architecture, "compute_");
  std::vector<Target> targets;
  for (const Architecture& each : architectures) {
    if (oldest > 0 && version_of(each.name) >= oldest) {
      targets.push_back({"cuda", each.name, each.sm_count});
    }
  }
  return targets;
}

std::optional<Integer> infinity_cache_bytes(const std::string& architecture) {
  const Architecture* known = find_architecture(architecture);
  return known != nullptr ? std::optional(known->infinity_cache_mib << 20) : std::nullopt;
}

Scope facts(const Target& target) {
  const Architecture chip = chip_of(target);
  return {{"backend", target.backend},
          {"arch", version_of(target.architecture)},
          {"gfx", target.backend == "hip" ? target.architecture : "none"},
          {"sm_count", target.sm_count},
          {"warp_size", chip.warp_size},
          {"max_shared_bytes", chip.shared_kib * 1024},
          {"has_textures", Integer{chip.has_textures}}};
}

void declare_facts(SymbolTable& symbols, const Location& where) {
  symbols.declare("backend", where).choices = {"cuda", "hip", "host"};
  std::vector<Value>& chips = symbols.declare("gfx", where).choices = {"none"};
  for (const Architecture& each : architectures) {
    if (each.is_amd()) chips.emplace_back(each.name);
  }
  for (const char* name : {"arch", "sm_count", "warp_size", "max_shared_bytes", "has_textures"}) {
    symbols.declare(name, where).type = literal("i32");
  }
}

}  // namespace tilesmith
