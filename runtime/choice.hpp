// Which stored kernel serves a call. `tilesmith best` and exported headers both choose here.
#pragma once

#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

#include "runtime/command.hpp"
#include "runtime/distance.hpp"
#include "runtime/signature.hpp"

namespace tilesmith::runtime {

// A winner with the problem that it won, or a general variant with its attributes.
struct Offer {
  std::string device;
  std::string architecture;
  Scope problem;
  bool general = false;
  Node plan;
};

enum class Match { exact, nearest, general };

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
  if (offer.general) return Match::general;
  return agree_on(Role::size, signature, offer.problem, call) ? Match::exact : Match::nearest;
}

// The indices of the offers that run on `device` with the call's attributes, most preferred first:
// winners on the same card before those on others of its architecture, exact sizes before others,
// nearer before farther, and general variants last. The caller takes the first whose plan admits
// the call.
inline std::vector<std::size_t> rank(const Signature& signature, const std::vector<Offer>& offers,
                                     const DeviceIdentity& device, const Scope& call) {
  std::vector<std::tuple<bool, bool, Match, double, bool, std::size_t>> keys;
  for (std::size_t index = 0; index < offers.size(); ++index) {
    const Offer& offer = offers[index];
    if (offer.architecture != device.architecture) continue;
    if (!agree_on(Role::attribute, signature, offer.problem, call)) continue;
    const bool tuned = !offer.general;
    const double distance = tuned ? squared_log_distance(signature, offer.problem, call) +
                                        trait_distance(offer.plan, call)
                                  : 0.0;
    keys.emplace_back(offer.general, offer.device != device.name, match(signature, offer, call),
                      distance, tuned && !agree_on(Role::argument, signature, offer.problem, call),
                      index);
  }
  std::sort(keys.begin(), keys.end());
  std::vector<std::size_t> order;
  order.reserve(keys.size());
  for (const auto& key : keys) order.push_back(std::get<5>(key));
  return order;
}

}  // namespace tilesmith::runtime
