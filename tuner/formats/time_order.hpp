// What the order of a light curve's times says of its columns.
#pragma once

#include <array>
#include <cmath>
#include <map>
#include <set>

#include "generator/expression/expression.hpp"
#include "tuner/formats/light_curve.hpp"

namespace tilesmith {

// Whatever a column is called, it parts the samples into curves if it has few values, and the times
// start again at most of its changes and nowhere else.
class Restarts {
 public:
  // `step` is the sign of the change in time since the previous sample.
  void add(const Value& value, int step) {
    if (!values_.empty()) ++(value == previous_ ? within_ : across_)[step + 1];
    values_.insert(previous_ = value);
    ++samples_;
  }

  // Spares the time and memory of following a column of measurements.
  bool is_hopeless() const { return values_.size() > 1024 && !has_few_values(); }

  // Times may ascend or descend.
  bool parts_curves(bool descending) const {
    const std::size_t back = descending ? 2 : 0;
    return has_few_values() && within_[back] == 0 && across_[back] + across_[1] > across_[2 - back];
  }

  const Value& last() const { return previous_; }

 private:
  bool has_few_values() const { return 3 * values_.size() <= samples_; }

  std::set<Value> values_;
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
  }

  void add(double time, const std::function<Value(std::size_t column)>& cell) {
    const int step = int{time > previous_} - int{time < previous_};
    if (!std::isnan(previous_)) ++steps_[step + 1];
    counts_rows_ =
        counts_rows_ && (std::isnan(previous_) ? time == 0 || time == 1 : time == previous_ + 1);
    previous_ = time;
    for (auto other = others_.begin(); other != others_.end();) {
      const Value value = cell(other->first);
      has_other_numbers_ = has_other_numbers_ || !runtime::is_word(value);
      other->second.add(value, step);
      other = other->second.is_hopeless() ? others_.erase(other) : std::next(other);
    }
  }

  // A condition on such a column shows that the user means to mix the curves.
  void refuse_several_curves(const std::multimap<std::size_t, std::string>& in_condition,
                             const std::string& path) const {
    std::optional<std::size_t> found;
    for (const auto& [column, restarts] : others_) {
      if (!restarts.parts_curves(steps_[0] > steps_[2])) continue;
      if (in_condition.contains(column)) return;
      found = found.value_or(column);
    }
    if (!found) return;
    const Value& example = others_.at(*found).last();
    throw InputError({path},
                     "the times start again where {0} changes, as with several objects or bands. "
                     "Choose one, as in --where \"{0} == {1}{2}{1}\", or keep all with a condition "
                     "on {0} that they meet",
                     column_identifier(layout_.header, *found),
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
