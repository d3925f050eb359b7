// Runs a fixture's reference: once for the answers, and on other inputs to learn how far they can
// be trusted, and whether they tell a right kernel from a wrong one.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "tuner/worker/fixture.hpp"

namespace tilesmith {

class Fixture::Solver {
 public:
  Solver(Fixture& fixture, const Executable& reference)
      : fixture_(fixture),
        reference_(reference),
        harness_(fixture.harness_),
        device_(harness_.device()),
        test_(fixture.test_) {
    fixture.expected_.assign(test_.buffers.size(), {});
    for (std::size_t i = 0; i < test_.buffers.size(); ++i) {
      const BufferCase& buffer = test_.buffers[i];
      if (!buffer.output) continue;
      Expectation& expected = fixture.expected_[i];
      expected.values = device_.allocate(8 * buffer.count());
      expected.as_bits = buffer.is_wide_integer() &&
                         (test_.reference_writes_outputs || !buffer.answer_file.empty());
      outputs_.push_back({buffer, expected, fixture.offsets_[i]});
    }
  }

  void solve() {
    answer();
    if (test_.demand == Demand::whole_sums) answer_for_signs();
    for (Output& output : outputs_) {
      output.expected.relative = test_.relative;
      output.expected.absolute = test_.absolute + output.buffer.peak * output.survey.largest;
    }
    // It agrees with itself, unless it has left a NaN or written where it should not.
    if (test_.reference_writes_outputs) require_agreement();
    if (test_.demand == Demand::complete || test_.demand == Demand::complete_in_place)
      require_complete();
    if (test_.demand == Demand::complete_in_place) require_changed_throughout();
    if (test_.demand == Demand::telling) require_telling();
    if (std::ranges::any_of(test_.buffers, &BufferCase::by_sensitivity)) derive_allowances();
    fixture_.restore(0);
  }

 private:
  struct Output {
    const BufferCase& buffer;
    Expectation& expected;
    Integer offset = 0;  // In an arena.
    Survey survey;
    Memory other;  // The answer to other inputs.
    bool whole = false;
  };

  using Target = Address (*)(const Output&);

  Survey survey(const Output& output, Address values) const {
    return harness_.survey(fixture_.pristine_.address + output.offset, output.buffer, values,
                           output.expected.as_bits);
  }

  // On the working copy.
  void run_reference(Target target) const {
    Scope call = fixture_.call(0);
    for (const Output& output : outputs_) {
      device_.fill(target(output), poison, output.expected.values.bytes);
      call["expected_" + output.buffer.name] = static_cast<Integer>(target(output));
    }
    if (!reference_.image.empty()) fixture_.run(reference_, call);
    for (const Output& output : outputs_) {
      const BufferCase& buffer = output.buffer;
      if (test_.reference_writes_outputs) {
        harness_.widen(fixture_.arena(0) + output.offset, buffer, target(output));
      } else if (!buffer.answer_file.empty()) {
        fixture_.upload_file(buffer.answer_file, target(output),
                             {.type = output.expected.as_bits ? buffer.type : "f64",
                              .rows = 1,
                              .columns = buffer.count(),
                              .bytes = 8 * buffer.count()});
      }
    }
  }

  void answer() {
    run_reference([](const Output& output) { return output.expected.values.address; });
    for (Output& output : outputs_) {
      output.survey = survey(output, output.expected.values.address);
      output.whole = output.survey.fractions == 0;
      if (!output.buffer.is_wide_integer() || output.survey.rounded == 0) continue;
      throw DeviceError(fmt::format(
          "expected_{0} has integers beyond 2^53, whose low bits a double loses. Let the reference "
          "write {0} itself",
          output.buffer.name));
    }
  }

  void answer_other_inputs() {
    for (Output& output : outputs_) {
      if (output.other.address == 0) output.other = device_.allocate(output.expected.values.bytes);
    }
    run_reference([](const Output& output) { return output.other.address; });
  }

  // Returns false if the case has no input that can change so.
  bool change_inputs(Address arena, const Change& change) {
    bool any = false;
    for (std::size_t i = 0; i < test_.buffers.size(); ++i) {
      const BufferCase& buffer = test_.buffers[i];
      const bool may_hold_fractions = !buffer.integers || test_.preparation;
      const bool suits = change.how == Change::How::nudge
                             ? may_hold_fractions && buffer.count() >= change.one_in
                             : may_hold_fractions && buffer.drawn && buffer.low < buffer.high;
      if (!buffer.input || !buffer.is_real() || !suits) continue;
      harness_.change(arena + fixture_.offsets_[i], buffer, change, ~test_.seed * 64 + ++changes_);
      any = true;
    }
    return any;
  }

  // Returns false, having run nothing, if no input can change so.
  bool answer_changed_inputs(const Change& change) {
    fixture_.restore(0);
    if (reference_.image.empty() || !change_inputs(fixture_.arena(0), change)) return false;
    answer_other_inputs();
    for (Output& output : outputs_) {
      output.whole = output.whole && survey(output, output.other.address).fractions == 0;
    }
    return true;
  }

  // Equal inputs make ties, which right kernels may break differently. So an output is judged only
  // if it looks like a sum: it is no index, and it is larger than any input.
  void answer_for_signs() {
    for (Output& output : outputs_) {
      output.expected.judged = output.buffer.by_sensitivity && (!output.whole || is_coarse(output));
    }
    change_inputs(fixture_.pristine_.address, {Change::How::to_sign});
    fixture_.restore(0);
    answer();
    std::vector<double> largest;
    for (const Output& output : outputs_) largest.push_back(output.survey.largest);
    // A large number can be whole by chance, but not time after time.
    for (int run = 0; run < 4 && std::ranges::any_of(outputs_, &Output::whole) &&
                      answer_changed_inputs({Change::How::to_zero, 4});
         ++run) {
      for (std::size_t i = 0; i < outputs_.size(); ++i) {
        largest[i] = std::max(largest[i], survey(outputs_[i], outputs_[i].other.address).largest);
      }
    }
    bool any = false;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      any |= outputs_[i].expected.judged &= outputs_[i].whole && largest[i] >= 8;
    }
    if (!any) throw DeviceError("no output is a sum of whole numbers");
    fixture_.restore(0);
    answer();
  }

  // Whether it may be whole only because of its type.
  static bool is_coarse(const Output& output) {
    return runtime::element_type(output.buffer.type).bytes < 4 || output.survey.largest > 0x1p16;
  }

  void require_agreement() const {
    if (const std::string fault = fixture_.inspect(0).fault; !fault.empty()) {
      throw DeviceError(fault);
    }
  }

  void require_complete() {
    for (const Output& output : outputs_) {
      if (output.survey.nans == 0) continue;
      throw DeviceError("it wrote a NaN, or nothing, to part of " + output.buffer.name);
    }
    // To an integer, poison is a number like any other.
    const auto hides_poison = [](const Output& output) {
      return !output.buffer.input && !output.buffer.is_real();
    };
    if (!test_.reference_writes_outputs || std::ranges::none_of(outputs_, hides_poison)) return;
    fixture_.soil_outputs(0, true);
    answer_other_inputs();
    for (const Output& output : outputs_) {
      if (!hides_poison(output)) continue;
      if (survey(output, output.other.address).digest == output.survey.digest) continue;
      throw DeviceError("it wrote nothing to part of " + output.buffer.name);
    }
  }

  // In the working copy.
  std::uint64_t last_element(const Output& output) const {
    const Integer bytes = runtime::element_type(output.buffer.type).bytes;
    std::uint64_t bits = 0;
    device_.download(&bits, fixture_.arena(0) + output.offset + output.buffer.bytes - bytes, bytes);
    return bits;
  }

  // One element may keep its value by chance, but not for a dozen draws of the inputs.
  bool changes_last_element(const Output& output) {
    for (std::uint64_t run = 0; run < 12; ++run) {
      fixture_.make_inputs(fixture_.arena(0), test_.seed + 7919 * run);
      const std::uint64_t before = last_element(output);
      answer_other_inputs();
      if (last_element(output) != before) return true;
    }
    return false;
  }

  void require_changed_throughout() {
    for (const Output& output : outputs_) {
      // On a tiny call, as when one element is sorted, there may be nothing to do.
      if (!output.buffer.input || output.buffer.count() < 32) continue;
      const auto changed = static_cast<Integer>(output.survey.unlike_before);
      if (changed == output.buffer.count()) continue;
      if (4 * changed >= output.buffer.count() && changes_last_element(output)) continue;
      throw DeviceError("it leaves part of " + output.buffer.name + " as it was");
    }
  }

  static bool is_unchanged(const Output& output) {
    return output.buffer.input && output.survey.unlike_before == 0;
  }

  // One value, such as a dot product, tells as much as any if other inputs give another.
  bool depends_on_inputs() {
    for (std::uint64_t run = 1; run <= 4 && !reference_.image.empty(); ++run) {
      fixture_.make_inputs(fixture_.arena(0), test_.seed + 7919 * run);
      answer_other_inputs();
      for (const Output& output : outputs_) {
        if (is_unchanged(output) && output.buffer.count() > 1) continue;
        if (survey(output, output.other.address).digest != output.survey.digest) return true;
      }
    }
    return false;
  }

  void require_telling() {
    std::vector<std::string> inputs;
    bool all_fixed = !test_.preparation;
    for (const BufferCase& buffer : test_.buffers) {
      const bool is_one_value = buffer.drawn && buffer.low == buffer.high && !test_.preparation;
      if (!buffer.input || (buffer.output && is_one_value)) continue;
      inputs.push_back(buffer.name);
      all_fixed = all_fixed && (!buffer.drawn || is_one_value);
    }
    const auto refuse = [&](const Output& output, const std::string& what) {
      throw DeviceError(fmt::format(
          "{}: the reference {}. Give {} a `fill` that makes the kernel do its work, such as "
          "{{uniform: [0, 255]}}, or set the arguments so",
          cannot_fail, fmt::format(fmt::runtime(what), output.buffer.name),
          inputs.empty() ? output.buffer.name : fmt::format("{}", fmt::join(inputs, " and "))));
    };
    // An array that starts as one value awaits results. Other outputs may be flags, or only read.
    const auto awaits_results = [&](const Output& output) {
      const BufferCase& buffer = output.buffer;
      return is_unchanged(output) && buffer.count() >= 16 && output.survey.unlike_first == 0;
    };
    const char* const unchanged = "leaves {} as it was";
    if (const auto found = std::ranges::find_if(outputs_, awaits_results);
        found != outputs_.end()) {
      refuse(*found, unchanged);
    }
    const auto varies = [&](const Output& output) {
      return !is_unchanged(output) && output.survey.unlike_first > 0;
    };
    if (std::ranges::any_of(outputs_, varies)) return;
    const auto written = std::ranges::find_if_not(outputs_, is_unchanged);
    if (written == outputs_.end()) {
      // A single count may stay at 0 by chance.
      if (outputs_[0].buffer.count() == 1 && depends_on_inputs()) return;
      return refuse(outputs_[0], unchanged);
    }
    // With no inputs, filling is the kernel's job. Fixed ones cannot show what a lone value needs.
    if (inputs.empty()) return;
    if (all_fixed ? written->buffer.count() == 1 && written->survey.largest > 0
                  : depends_on_inputs())
      return;
    refuse(*written, "gives every element of {} the same value, whatever inputs are drawn");
  }

  void note_motions(bool mark) const {
    for (const Output& output : outputs_) {
      if (!output.buffer.by_sensitivity) continue;
      harness_.note_motion(output.expected.values, output.other.address,
                           output.expected.allowances.address, mark);
    }
  }

  // Returns how many runs the motions add up. A slow reference gets fewer.
  int measure_motions() {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point enough = Clock::now() + std::chrono::milliseconds(250);
    const Change nudge{.step = nudge_step(test_)};
    int runs = 0;
    for (; runs < 6 && (runs < 2 || Clock::now() < enough) && answer_changed_inputs(nudge);
         ++runs) {
      note_motions(false);
    }
    if (answer_changed_inputs({.one_in = long_sum_terms, .step = 0.125})) note_motions(true);
    return runs;
  }

  void derive_allowances() {
    for (Output& output : outputs_) {
      if (!output.buffer.by_sensitivity) continue;
      Memory& allowances = output.expected.allowances;
      allowances = device_.allocate(output.expected.values.bytes);
      device_.fill(allowances.address, 0, allowances.bytes);
    }
    const int nudges = test_.demand == Demand::whole_sums ? 0 : measure_motions();
    for (const Output& output : outputs_) {
      const Expectation& expected = output.expected;
      if (!output.buffer.by_sensitivity || output.buffer.count() == 0) continue;
      // A large number can be whole by chance, unless there are several or other inputs confirm it.
      const bool whole =
          output.whole && (output.other.address != 0 || output.buffer.count() >= 16 ||
                           (!reference_.image.empty() && output.survey.largest < 0x1p20));
      const Behaviour behaviour{harness_.pick(expected.values), harness_.pick(expected.allowances),
                                nudges, output.survey.largest, whole};
      harness_.allow(expected.values, expected.allowances.address,
                     allowance_rule(test_, output.buffer, behaviour));
    }
  }

  Fixture& fixture_;
  const Executable& reference_;
  const Harness& harness_;
  Device& device_;
  const TestCase& test_;
  std::vector<Output> outputs_;
  std::uint64_t changes_ = 0;
};

void Fixture::compute_answers(const Executable& reference) { Solver(*this, reference).solve(); }

}  // namespace tilesmith
