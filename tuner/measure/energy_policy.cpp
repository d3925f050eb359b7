#include "tuner/measure/energy_policy.hpp"

#include <numeric>

namespace tilesmith {

std::vector<std::size_t> thriftiest_first(const std::vector<Sample>& samples, double tie) {
  std::vector<std::size_t> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  const auto joules = [&](std::size_t index) { return samples[index].joules; };
  std::ranges::stable_sort(order, {}, joules);
  for (auto first = order.begin(); first != order.end(); ++first) {
    const auto last =
        std::ranges::upper_bound(first, order.end(), tie * joules(*first), {}, joules);
    const auto fastest = std::ranges::min_element(
        first, last, {}, [&](std::size_t index) { return samples[index].ms; });
    std::rotate(first, fastest, fastest + 1);
  }
  return order;
}

EnergySurvey::EnergySurvey(const std::vector<double>& times, Distance distance)
    : entries_(transformed(times, [](double ms) { return Entry{ms}; })),
      distance_(std::move(distance)) {}

std::optional<std::size_t> EnergySurvey::next() {
  std::optional<std::size_t> chosen;
  double least = INFINITY;
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    const Entry& entry = entries_[index];
    if (entry.is_taken || entry.ms > slowest_ms_) continue;
    const double hope =
        entry.ms * entry.power / std::pow(widest_power_ratio, std::min(entry.distance, 1.0));
    if (hope >= least) continue;
    least = hope;
    chosen = index;
  }
  if (chosen) entries_[*chosen].is_taken = true;
  return chosen;
}

void EnergySurvey::observe(std::size_t index, double joules) {
  const double ms = entries_[index].ms;
  slowest_ms_ = std::min(slowest_ms_, widest_power_ratio * ms);
  for (std::size_t other = 0; other < entries_.size(); ++other) {
    Entry& entry = entries_[other];
    const double distance = distance_(index, other);
    if (std::pair(distance, joules / ms) >= std::pair(entry.distance, entry.power)) continue;
    entry.distance = distance;
    entry.power = joules / ms;
  }
}

}  // namespace tilesmith
