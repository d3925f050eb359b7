#include "generator/target.hpp"

#include <array>
#include <vector>

#include "generator/vocabulary.hpp"

namespace tilesmith {
namespace {

struct Architecture {
  const char* name;
  Integer shared_kib;  // The most that one block can have.
  Integer sm_count;    // Of its best-known card.
};

constexpr std::array<Architecture, 12> architectures{{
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
}};

const Architecture* find_architecture(const std::string& name) {
  for (const Architecture& each : architectures) {
    if (name == each.name) return &each;
  }
  return nullptr;
}

}  // namespace

Target typical_target(const std::string& architecture, const std::string& host_architecture) {
  if (architecture == "host") return {"host", host_architecture, 1};
  if (const Architecture* found = find_architecture(architecture)) {
    return {"cuda", architecture, found->sm_count};
  }
  if (const Architecture* found = find_architecture(architecture + "a")) {
    return {"cuda", found->name, found->sm_count};
  }
  std::vector<std::string> known{"host"};
  for (const Architecture& each : architectures) known.emplace_back(each.name);
  throw InputError({}, unknown("architecture", architecture, known));
}

Scope facts(const Target& target) {
  // Every CUDA device allows 48 KiB. The host allows as much as the largest.
  const Architecture* known = find_architecture(target.architecture);
  const bool cuda = target.backend == "cuda";
  const Integer shared_kib = known != nullptr ? known->shared_kib : cuda ? 48 : 227;
  return {{"backend", target.backend},
          {"arch", cuda ? Integer{std::stoi(target.architecture.substr(3))} : Integer{0}},
          {"sm_count", target.sm_count},
          {"warp_size", Integer{32}},
          {"max_shared_bytes", shared_kib * 1024}};
}

void declare_facts(Vocabulary& vocabulary, const Location& where) {
  vocabulary.declare("backend", where).choices = {"cuda", "host"};
  for (const char* name : {"arch", "sm_count", "warp_size", "max_shared_bytes"}) {
    vocabulary.declare(name, where).type = literal("i32");
  }
}

}  // namespace tilesmith
