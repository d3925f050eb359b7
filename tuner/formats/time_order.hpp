// What the order of a light curve's times says of its columns.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "generator/expression/expression.hpp"
#include "tuner/formats/light_curve.hpp"

namespace tilesmith {

// Whatever a column is called, it parts the samples into curves if it has few values whose times
// overlap, and the times start again at most of its changes and seldom elsewhere.
class Restarts {
 public:
  // `step` is the sign of the change in time since the previous sample.
  void add(const Value& value, double time, int step) {
    if (!spans_.empty()) ++(value == previous_ ? within_ : across_)[step + 1];
    auto& [first, last] = spans_.try_emplace(previous_ = value, time, time).first->second;
    first = std::min(first, time);
    last = std::max(last, time);
    ++samples_;
  }

  // The column is then judged by the samples so far, which spares time and memory.
  bool is_full() const { return spans_.size() > 1024; }

  // Times may ascend or descend.
  bool parts_curves(bool descending) const {
    const std::size_t back = descending ? 2 : 0;
    return 3 * spans_.size() <= samples_ && 20 * within_[back] <= within_[2 - back] &&
           across_[back] + across_[1] > across_[2 - back] && spans_overlap();
  }

  const Value& last() const { return previous_; }

 private:
  using Span = std::pair<double, double>;

  bool spans_overlap() const {
    std::multiset<Span> sorted;
    for (const auto& each : spans_) sorted.insert(each.second);
    const auto overlap = [](const Span& a, const Span& b) { return b.first < a.second; };
    return std::ranges::adjacent_find(sorted, overlap) != sorted.end();
  }

  std::map<Value, Span> spans_;  // The first and the last time of each value.
  Value previous_;
  std::size_t samples_ = 0;
  std::array<std::size_t, 3> within_{};  // Steps back, none and forward, while the value stays.
  std::array<std::size_t, 3> across_{};
};

// Judges, by the order of the selected samples' times, what no name in a header has settled.
class TimeOrder {
 public:
  TimeOrder(const CurveLayout& layout, std::size_t time, std::size_t value) : layout_(layout) {
    for (std::size_t column = 0; column < layout.width; ++column) {
      if (column != time && column != value) others_[column];
    }
    for (const std::size_t column : error_columns(layout)) others_.erase(column);
  }

  void add(double time, const std::function<Value(std::size_t column)>& cell) {
    const int step = int{time > previous_} - int{time < previous_};
    if (!std::isnan(previous_)) ++steps_[step + 1];
    counts_rows_ =
        counts_rows_ && (std::isnan(previous_) ? time == 0 || time == 1 : time == previous_ + 1);
    previous_ = time;
    for (auto& [column, restarts] : others_) {
      if (restarts.is_full()) continue;
      const Value value = cell(column);
      has_other_numbers_ = has_other_numbers_ || !runtime::is_word(value);
      restarts.add(value, time, step);
    }
  }

  // A condition on such a column shows that the user means to mix the curves.
  void refuse_several_curves(const std::multimap<std::size_t, std::string>& in_condition,
                             const std::string& path) const {
    const auto found = std::ranges::find_if(others_, [&](const auto& each) {
      return !in_condition.contains(each.first) && each.second.parts_curves(steps_[0] > steps_[2]);
    });
    if (found == others_.end()) return;
    const Value& example = found->second.last();
    throw InputError({path},
                     "the times start again where {0} changes, as with several objects or bands. "
                     "Choose one, as in --where \"{0} == {1}{2}{1}\", or keep all with a condition "
                     "on {0} that they meet",
                     column_identifier(layout_.header, found->first),
                     runtime::is_word(example) ? "'" : "", to_text(example));
  }

  // For a first column that was taken only for want of a header.
  void refuse_unlikely_times(const std::string& path) const {
    if (!layout_.header.empty() || !has_other_numbers_) return;
    const char* doubt = steps_[0] > 0 && steps_[2] > 0      ? "is not sorted"
                        : steps_[1] > steps_[0] + steps_[2] ? "mostly repeats"
                        : counts_rows_ && steps_[2] > 1     ? "may number the rows"
                                                            : nullptr;
    if (doubt == nullptr) return;
    throw InputError({path},
                     "there is no header, and column 1 {}. Which numbers do the time and the value "
                     "have? Say so with --columns TIME,VALUE",
                     doubt);
  }

 private:
  const CurveLayout& layout_;
  std::map<std::size_t, Restarts> others_;  // By column.
  std::array<std::size_t, 3> steps_{};      // Back, none and forward.
  double previous_ = NAN;
  bool counts_rows_ = true;
  bool has_other_numbers_ = false;
};

}  // namespace tilesmith
