#include "tuner/campaign/estimates.hpp"

#include <algorithm>
#include <cmath>

namespace tilesmith {
namespace {

constexpr std::size_t fewest_times = 16;
constexpr double family_stiffness = 0.01;

}  // namespace

void Estimates::learn(const BuildContext& context, const std::vector<Screened>& times) {
  if (times.empty()) return;
  Scope call = context.known();
  const double best_ms = std::ranges::min(times, {}, &Screened::ms).ms;
  for (const auto& [variant, ms] : times) {
    std::vector<float> own = terms(variant, call);
    if (own.empty() || std::isinf(own[0]) || ms <= 0) continue;
    times_.emplace(variant.family, Time{std::move(own), ms, best_ms});
  }
}

std::vector<float> Estimates::terms(const Variant& variant, Scope& call) {
  const Family& family = *variant.family;
  if (family.cost_terms.empty()) return {};
  return terms_.try_emplace(&family, operation_, family).first->second.at(call, variant.values());
}

Weights Estimates::weights(const Family& family) const {
  std::vector<TimedTerms> own;
  for (const auto& [its, time] : times_) {
    if (its == &family) own.push_back({time.terms, time.ms, time.best_ms});
  }
  if (own.size() < fewest_times) return {};
  return fit_weights(own, even_weights(own), family_stiffness);
}

}  // namespace tilesmith
