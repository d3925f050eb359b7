#include "tuner/worker/free_order.hpp"

#include <algorithm>
#include <compare>
#include <cstring>
#include <map>

#include "support/array.hpp"

namespace tilesmith {
namespace {

// One output's part of each record, on the host.
class RecordField {
 public:
  RecordField(Device& device, PlacedOutput output)
      : output_(std::move(output)),
        type_(element_type(output_.layout.type)),
        width_(output_.layout.count() / output_.layout.records),
        stored_(output_.layout.bytes),
        values_(output_.layout.count()) {
    device.download(stored_.data(), output_.address, std::ssize(stored_));
    const BufferCase& layout = output_.layout;
    for (Integer first = 0; first < layout.count(); first += layout.columns) {
      convert(type_, &stored_[offset(first)], element_type("f64"), &values_[first], layout.columns,
              layout.name);
    }
  }

  double first_value(Integer record) const { return values_[record * width_]; }

  std::weak_ordering compare_values(Integer a, Integer b) const { return compare_to(a, *this, b); }

  std::weak_ordering compare_to(Integer a, const RecordField& other, Integer b) const {
    for (Integer i = 0; i < width_; ++i) {
      const auto order = std::weak_order(values_[a * width_ + i], other.values_[b * width_ + i]);
      if (std::is_neq(order)) return order;
    }
    return std::weak_ordering::equivalent;
  }

  // For what is equal as a double: the two zeros, and large integers.
  std::weak_ordering compare_bits(Integer a, Integer b) const {
    for (Integer i = 0; i < width_; ++i) {
      const int order = std::memcmp(&stored_[offset(a * width_ + i)],
                                    &stored_[offset(b * width_ + i)], type_.bytes);
      if (order != 0) return order <=> 0;
    }
    return std::weak_ordering::equivalent;
  }

  void upload(Device& device, const std::vector<std::pair<double, Integer>>& order) const {
    std::vector<char> sorted = stored_;
    for (Integer i = 0; i < std::ssize(values_); ++i) {
      const Integer source = order[i / width_].second * width_ + i % width_;
      std::memcpy(&sorted[offset(i)], &stored_[offset(source)], type_.bytes);
    }
    device.upload(output_.address, sorted.data(), std::ssize(sorted));
  }

 private:
  Integer offset(Integer i) const {
    const BufferCase& layout = output_.layout;
    return (i / layout.columns * layout.pitch + i % layout.columns) * type_.bytes;
  }

  PlacedOutput output_;
  ElementType type_;
  Integer width_;
  std::vector<char> stored_;
  std::vector<double> values_;
};

void sort_together(Device& device, const std::vector<PlacedOutput>& outputs,
                   const RecordRanges& movable) {
  std::vector<RecordField> fields;
  fields.reserve(outputs.size());
  for (const PlacedOutput& output : outputs) fields.emplace_back(device, output);
  // The first value decides most comparisons, so it lies beside its record's number.
  std::vector<std::pair<double, Integer>> order(outputs[0].layout.records);
  for (Integer i = 0; i < std::ssize(order); ++i) order[i] = {fields[0].first_value(i), i};
  const auto precedes = [&](const auto& a, const auto& b) {
    if (a.first < b.first || b.first < a.first) return a.first < b.first;
    for (const auto compare : {&RecordField::compare_values, &RecordField::compare_bits}) {
      for (const RecordField& field : fields) {
        const std::weak_ordering result = (field.*compare)(a.second, b.second);
        if (std::is_neq(result)) return std::is_lt(result);
      }
    }
    return false;
  };
  const Integer span = outputs[0].layout.records_in_set;
  for (Integer start = 0; start < std::ssize(order); start += span) {
    const auto [from, to] =
        movable.empty() ? std::pair(start, start + span) : movable[start / span];
    std::sort(order.begin() + from, order.begin() + to, precedes);
  }
  for (const RecordField& field : fields) field.upload(device, order);
}

std::map<std::string, std::vector<PlacedOutput>> groups_of(
    const std::vector<PlacedOutput>& outputs) {
  std::map<std::string, std::vector<PlacedOutput>> groups;
  for (const PlacedOutput& output : outputs) {
    if (output.layout.records > 0) groups[output.layout.ordered_like].push_back(output);
  }
  return groups;
}

// For each record, whether it still holds its fill, and a neighbour was filled alike.
std::vector<bool> blank_records(Device& device, const std::vector<PlacedOutput>& before,
                                const std::vector<PlacedOutput>& answers) {
  const Integer records = before[0].layout.records;
  std::vector<bool> blank(records, true);
  for (std::size_t i = 0; i < before.size(); ++i) {
    const RecordField fill(device, before[i]);
    const RecordField answer(device, answers[i]);
    for (Integer at = 0; at < records; ++at) {
      blank[at] = blank[at] && std::is_eq(fill.compare_to(at, answer, at)) &&
                  std::is_eq(fill.compare_values(at, at == 0 ? 1 : at - 1));
    }
  }
  return blank;
}

// Nothing unless most blanks lie at the ends. Scattered ones are a hash table's, whose kernel needs
// its fill, or values that equal the fill. So is a lone one at the front, such as the index 0.
RecordRanges inner_ranges(const std::vector<bool>& blank, Integer records_in_set) {
  RecordRanges ranges;
  Integer all = 0;
  Integer at_ends = 0;
  for (Integer start = 0; start < std::ssize(blank); start += records_in_set) {
    const auto first = blank.begin() + start;
    const auto last = first + records_in_set;
    auto& [from, to] = ranges.emplace_back(start, start + records_in_set);
    const Integer front = std::find(first, last, false) - first;
    if (front == records_in_set) continue;  // Any write there shows.
    if (front > 1) from += front;
    while (blank[to - 1]) --to;
    all += std::count(first, last, true);
    at_ends += records_in_set - (to - from);
  }
  return 2 * at_ends > all ? ranges : RecordRanges();
}

}  // namespace

void sort_free_orders(Device& device, std::vector<PlacedOutput> outputs,
                      const std::map<std::string, RecordRanges>& movable) {
  std::ranges::stable_sort(outputs, {}, [](const auto& each) { return each.layout.sort_rank; });
  for (const auto& [name, group] : groups_of(outputs)) {
    sort_together(device, group, movable.contains(name) ? movable.at(name) : RecordRanges());
  }
}

std::map<std::string, RecordRanges> between_blank_ends(Device& device,
                                                       const std::vector<PlacedOutput>& before,
                                                       const std::vector<PlacedOutput>& answers) {
  const auto is_filled = [](const PlacedOutput& each) { return each.layout.input; };
  const auto is_random = [](const PlacedOutput& each) {
    return each.layout.drawn && each.layout.low < each.layout.high;
  };
  std::map<std::string, RecordRanges> found;
  const auto answered = groups_of(answers);
  for (const auto& [name, group] : groups_of(before)) {
    const Integer span = group[0].layout.records_in_set;
    if (span < 2 || std::ranges::none_of(group, is_filled)) continue;
    if (std::ranges::any_of(group, is_random)) continue;
    RecordRanges ranges = inner_ranges(blank_records(device, group, answered.at(name)), span);
    if (!ranges.empty()) found[name] = std::move(ranges);
  }
  return found;
}

}  // namespace tilesmith
