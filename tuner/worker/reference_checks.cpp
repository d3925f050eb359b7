// Whether a reference has really answered its call, and whether the answer tells a right kernel
// from a wrong one.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tuner/worker/reference.hpp"

namespace tilesmith {
namespace {

constexpr Integer least_array = 16;  // Fewer elements may be flags, which seldom change.
constexpr int patient_draws = 12;    // An element may keep its value by chance, but not so often.
constexpr int quick_draws = 4;

Integer last_element_offset(const BufferCase& buffer) {
  return buffer.bytes - runtime::element_type(buffer.type).bytes;
}

}  // namespace

void Reference::require_no_nans() const {
  for (const Output& output : outputs_) {
    if (output.survey.nans == 0) continue;
    throw DeviceError("it wrote a NaN, or nothing, to part of " + output.buffer.name);
  }
}

// To an integer, poison is a number like any other. So the answer must be the same without it.
void Reference::require_within_bounds() {
  if (!computes()) return;
  fixture_.restore(0);
  fixture_.soil_outputs(0, true);
  for (const Buffer& buffer : fixture_.buffers_) {
    const Address start = fixture_.arena(0) + buffer.start;
    device_.fill(start - Fixture::gap, 0, Fixture::gap);
    device_.fill(start + buffer.bytes, 0, Fixture::gap);
  }
  answer_other_inputs();
  for (const Output& output : outputs_) {
    const Address other = output.other.address;
    if (!has_moved(output)) continue;
    const Expectation& expected = output.expected;
    if (harness_.compare(other, other, expected.layout(output.buffer), expected).wrong == 0)
      continue;
    throw DeviceError("it read out of bounds, or wrote nothing to part of " + output.buffer.name);
  }
}

bool Reference::changes_last_element(const Output& output) {
  const auto last_element = [&, at = last_element_offset(output.buffer)] {
    std::uint64_t bits = 0;
    device_.download(&bits, fixture_.arena(0) + output.buffer.start + at, output.buffer.bytes - at);
    return bits;
  };
  for (int draw = 0; draw < patient_draws; ++draw) {
    draw_inputs(draw);
    const std::uint64_t before = last_element();
    answer_other_inputs();
    if (last_element() != before) return true;
  }
  return false;
}

void Reference::require_changed_throughout() {
  for (const Output& output : outputs_) {
    if (!output.buffer.input || output.buffer.count() < least_in_place) continue;
    const auto changed = static_cast<Integer>(output.survey.unlike_before);
    if (changed == output.buffer.count()) continue;
    if (4 * changed >= output.buffer.count() && changes_last_element(output)) continue;
    throw DeviceError("it leaves part of " + output.buffer.name + " as it was");
  }
}

// The problem itself must show that the last element nearly always counts, as in a histogram but
// not in a maximum. Another call then need only show it once.
void Reference::require_tail_read(const Buffer& buffer) {
  BufferCase last = buffer;
  last.rows = last.columns = 1;
  const bool is_strict = test_.demand == Demand::tail_counts;
  int wanted = is_strict ? quick_draws - 1 : 1;
  for (int draw = 1; draw <= (is_strict ? quick_draws : patient_draws); ++draw) {
    fixture_.restore(0);
    harness_.fill(fixture_.arena(0) + buffer.start + last_element_offset(buffer), last,
                  ~test_.seed + draw);
    answer_other_inputs();
    const auto moved = [&](const Output& output) { return has_moved(output); };
    if (std::ranges::any_of(outputs_, moved) && --wanted == 0) return;
  }
  throw DeviceError("it ignores the end of " + buffer.name);
}

// One value, such as a dot product, tells as much as any if other inputs give another.
bool Reference::depends_on_inputs(const Output& output) {
  if (output.is_unchanged() && output.buffer.count() > 1) return false;
  for (int draw = 1; draw <= quick_draws && computes(); ++draw) {
    draw_inputs(draw);
    answer_other_inputs();
    if (has_moved(output)) return true;
  }
  return false;
}

// Whether a kernel that did nothing would pass, since all that is to change is a free order.
bool Reference::only_reorders() {
  const auto is_free = [](const Output& output) { return output.buffer.records > 0; };
  if (std::ranges::none_of(outputs_, is_free)) return false;
  fixture_.restore(0);
  return fixture_.inspect(0).ok();
}

Weakness Reference::weakness() {
  if (only_reorders()) {
    return {"the reference at most reorders what the outputs held. Leave out `order`"};
  }
  if (!with_blank_end_.empty()) {
    return {fmt::format(
        "the reference leaves an end of {0} as it was filled, with equal values, so a write in the "
        "wrong place would not show once {0} is sorted. Give {0} `fill: random`",
        with_blank_end_)};
  }
  std::vector<std::string> inputs;
  bool all_fixed = !test_.preparation;
  for (const Buffer& buffer : fixture_.buffers_) {
    const bool is_one_value = buffer.drawn && buffer.low == buffer.high && !test_.preparation;
    if (!buffer.input || (buffer.output && is_one_value)) continue;
    inputs.push_back(buffer.name);
    all_fixed = all_fixed && (!buffer.drawn || is_one_value);
  }
  const auto complaint = [&](const Output& output) {
    const std::string& name = output.buffer.name;
    return fmt::format(
        "the reference {}. Give {} a `fill` that makes the kernel do its work, such as "
        "{{uniform: [0, 255]}}, or set the arguments so",
        output.is_unchanged()
            ? "leaves " + name + " as it was"
            : "gives every element of " + name + " the same value, whatever inputs are drawn",
        inputs.empty() ? name : fmt::format("{}", fmt::join(inputs, " and ")));
  };
  const auto is_constant_array = [](const Output& output) {
    return output.buffer.count() >= least_array && output.survey.unlike_first == 0;
  };
  // An array that starts as one value awaits results. Other outputs may be flags, or only read.
  for (const Output& output : outputs_) {
    if (output.is_unchanged() && is_constant_array(output)) return {complaint(output)};
  }
  const auto written = std::ranges::find_if_not(outputs_, &Output::is_unchanged);
  // With no inputs, filling is the kernel's job. Fixed ones cannot show what a lone value needs.
  if (written != outputs_.end() && inputs.empty()) return {};
  const auto tells = [&](const Output& output) {
    if (output.is_unchanged()) return depends_on_inputs(output);  // A count may stay 0 by chance.
    if (output.survey.unlike_first > 0) return true;
    return all_fixed ? output.buffer.count() == 1 && output.survey.largest > 0
                     : depends_on_inputs(output);
  };
  if (std::ranges::none_of(outputs_, tells)) {
    return {complaint(written == outputs_.end() ? outputs_[0] : *written)};
  }
  for (const Output& output : outputs_) {
    if (is_constant_array(output) && !tells(output)) return {complaint(output), true};
  }
  return {};
}

}  // namespace tilesmith
