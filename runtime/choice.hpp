// The stored kernels that may serve a call, and how each stands to it.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>
#include <string_view>

#include "runtime/command.hpp"
#include "runtime/notation.hpp"
#include "runtime/rank.hpp"
#include "runtime/signature.hpp"

namespace tilesmith::runtime {

// A winner with the problem that it won, or a general variant with its attributes. One whose plan
// has a (cost formula) is a member of a portfolio, and its problem counts only for the attributes.
struct Offer {
  std::string device;
  std::string architecture;  // For PTX, a virtual one such as compute_90.
  Scope problem;
  bool general = false;
  Node plan;  // At least its choice_forms().

  bool has_cost() const { return plan.find("cost") != nullptr; }
  bool is_fallback() const { return general && !has_cost(); }
};

// The parts of a plan that choosing looks at.
inline Node choice_forms(std::string_view plan) {
  return read_forms(plan, {"guard", "cost", "trait"});
}

enum class Match {
  exact,    // A winner for these very sizes.
  nearest,  // A kernel that was tuned on other sizes.
  general,  // This architecture's general variant.
  untuned,  // An older architecture's general variant, which the driver compiles from PTX.
};

// 90 for ("sm_90a", "sm_"), and 0 if the architecture has another prefix.
inline long capability(const std::string& architecture, std::string_view prefix) {
  if (architecture.rfind(prefix, 0) != 0) return 0;
  return std::strtol(architecture.c_str() + prefix.size(), nullptr, 10);
}

inline long ptx_capability(const Offer& offer) {
  return capability(offer.architecture, "compute_");
}

// A binary serves its own architecture, and PTX every later one too.
inline bool runs_on(const Offer& offer, const DeviceIdentity& device) {
  const long needed = ptx_capability(offer);
  return needed > 0 ? needed <= capability(device.architecture, "sm_")
                    : offer.architecture == device.architecture;
}

inline bool agree_on(Role role, const Signature& signature, const Scope& a, const Scope& b) {
  return std::all_of(signature.fields.begin(), signature.fields.end(), [&](const Field& field) {
    return field.role != role || a.at(field.name) == b.at(field.name);
  });
}

// Each size counts by its ratio, so that 64x4096 is far from 4096x64.
inline double squared_log_distance(const Signature& signature, const Scope& a, const Scope& b) {
  double sum = 0;
  for (const Field& field : signature.fields) {
    if (field.role != Role::size) continue;
    sum += squared_log_ratio(as_integer(a.at(field.name)), as_integer(b.at(field.name)));
  }
  return sum;
}

inline Match match(const Signature& signature, const Offer& offer, const Scope& call) {
  if (offer.has_cost()) return Match::nearest;
  if (offer.general) return ptx_capability(offer) > 0 ? Match::untuned : Match::general;
  return agree_on(Role::size, signature, offer.problem, call) ? Match::exact : Match::nearest;
}

}  // namespace tilesmith::runtime
