// Which stored kernel serves a call. `tilesmith best` and exported headers both choose here.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/command.hpp"
#include "runtime/rank.hpp"
#include "runtime/signature.hpp"

namespace tilesmith::runtime {

// A winner with the problem that it won, or a general variant with its attributes.
struct Offer {
  std::string device;
  std::string architecture;  // For PTX, a virtual one such as compute_90.
  Scope problem;
  bool general = false;
  Node plan;
};

enum class Match {
  exact,    // A winner for these very sizes.
  nearest,  // A winner for other sizes.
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

// The same for the plan's traits: (trait formula its_tuned_value).
inline double trait_distance(const Node& plan, const Scope& call) {
  double sum = 0;
  for (const Node& trait : plan.children) {
    if (!trait.is("trait")) continue;
    try {
      sum += squared_log_ratio(as_integer(trait[1].value), as_integer(evaluate(trait[0], call)));
    } catch (const FormulaError&) {
      continue;  // It says nothing about this call, which may well be an empty one.
    }
  }
  return sum;
}

inline Match match(const Signature& signature, const Offer& offer, const Scope& call) {
  if (offer.general) return ptx_capability(offer) > 0 ? Match::untuned : Match::general;
  return agree_on(Role::size, signature, offer.problem, call) ? Match::exact : Match::nearest;
}

inline Rank rank_of(const Signature& signature, const Offer& offer, const DeviceIdentity& device,
                    const Scope& call) {
  Rank result{ptx_capability(offer), offer.general, offer.device != device.name};
  if (offer.general) return result;
  result.other_sizes = !agree_on(Role::size, signature, offer.problem, call);
  result.distance =
      squared_log_distance(signature, offer.problem, call) + trait_distance(offer.plan, call);
  result.other_arguments = !agree_on(Role::argument, signature, offer.problem, call);
  return result;
}

// The indices of the offers that run on `device` with the call's attributes, most preferred first.
// The caller takes the first whose plan admits the call.
inline std::vector<std::size_t> rank(const Signature& signature, const std::vector<Offer>& offers,
                                     const DeviceIdentity& device, const Scope& call) {
  std::vector<std::pair<Rank, std::size_t>> ranked;
  for (std::size_t index = 0; index < offers.size(); ++index) {
    const Offer& offer = offers[index];
    if (runs_on(offer, device) && agree_on(Role::attribute, signature, offer.problem, call)) {
      ranked.emplace_back(rank_of(signature, offer, device, call), index);
    }
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<std::size_t> order;
  order.reserve(ranked.size());
  for (const auto& each : ranked) order.push_back(each.second);
  return order;
}

}  // namespace tilesmith::runtime
