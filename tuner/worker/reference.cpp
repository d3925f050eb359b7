#include "tuner/worker/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "support/npy.hpp"
#include "tuner/worker/free_order.hpp"
#include "tuner/worker/python_reference.hpp"

namespace tilesmith {
namespace {

// A large number can be whole by chance, or because of its type.
constexpr double surely_whole_below = 0x1p20;
constexpr Integer whole_witnesses = 16;  // But not this many.
constexpr int whole_reruns = 4;          // Nor time after time.
constexpr double coarse_above = 0x1p16;
constexpr double least_sum_of_signs = 8;

// A slow reference is nudged less often.
constexpr int least_nudges = 2;
constexpr int most_nudges = 6;
constexpr std::chrono::milliseconds enough_nudging{250};

bool is_spread(const BufferCase& buffer) { return buffer.drawn && buffer.low < buffer.high; }
bool may_be_zero(const BufferCase& buffer) { return buffer.low <= 0 && buffer.high >= 0; }

// Whether a sparse copy of the case has zeros in this input. It takes as few liberties as it can:
// integers beside another long input may be its indices, and a fill that leaves out 0 may be a
// divisor's.
bool is_thinned(const TestCase& test, const BufferCase& buffer) {
  const auto is_long = [](const BufferCase& each) {
    return each.input && is_spread(each) && each.count() >= sparse_sum_terms;
  };
  const auto has_fractions = [](const BufferCase& each) {
    return each.is_real() && !each.integers;
  };
  if (!is_long(buffer)) return false;
  if (!has_fractions(buffer)) return std::ranges::count_if(test.buffers, is_long) == 1;
  return may_be_zero(buffer) || std::ranges::none_of(test.buffers, [&](const BufferCase& each) {
           return is_long(each) && has_fractions(each) && may_be_zero(each);
         });
}

}  // namespace

Reference::Reference(Fixture& fixture, const Executable& program)
    : fixture_(fixture), program_(program) {
  for (Buffer& buffer : fixture.buffers_) {
    if (!buffer.output) continue;
    Expectation& expected = buffer.expected;
    expected.values = device_.allocate(8 * buffer.count());
    expected.as_bits = buffer.is_wide_integer() &&
                       (test_.reference_writes_outputs || !buffer.answer_file.empty() ||
                        !test_.python_reference.empty());
    expected.keeps_nans = !buffer.input_file.empty();
    expected.judged = buffer.checked;
    if (buffer.checked) outputs_.push_back({buffer, expected});
  }
}

void Reference::solve() {
  const Demand demand = test_.demand;
  const bool is_guess = demand == Demand::complete || demand == Demand::complete_in_place;
  answer();
  if (demand == Demand::whole_sums) answer_for_signs();
  if (demand == Demand::sparse_sums) answer_for_sparse_inputs();
  for (Output& output : outputs_) {
    output.expected.relative = output.buffer.relative;
    output.expected.absolute = output.buffer.absolute + output.buffer.peak * output.survey.largest;
  }
  if (is_guess || demand == Demand::sparse_sums) require_no_nans();
  // It agrees with itself, unless it has left a NaN or written where it should not.
  if (test_.reference_writes_outputs) {
    if (const Verdict own = fixture_.inspect(0); !own.ok()) throw DeviceError(own.reason);
  }
  if (demand == Demand::complete_in_place) require_changed_throughout();
  for (const Buffer& buffer : fixture_.buffers_) {
    if (buffer.tail_matters) require_tail_read(buffer);
  }
  if (demand == Demand::telling && !outputs_.empty()) fixture_.weakness = weakness();
  if (std::ranges::any_of(test_.buffers, &BufferCase::by_sensitivity)) derive_allowances();
  if (is_guess) require_within_bounds();
  fixture_.restore(0);
}

Survey Reference::survey(const Output& output, const Memory& values) const {
  return harness_.survey(fixture_.pristine_.address + output.buffer.start, output.buffer,
                         values.address, output.expected);
}

// On the working copy.
void Reference::run(bool is_other) {
  const auto target = [&](const Output& output) {
    return (is_other ? output.other : output.expected.values).address;
  };
  Scope call = fixture_.call(0);
  for (Output& output : outputs_) {
    const Integer bytes = output.expected.values.bytes;
    if (is_other && output.other.address == 0) output.other = device_.allocate(bytes);
    device_.fill(target(output), poison, bytes);
    call["expected_" + output.buffer.name] = static_cast<Integer>(target(output));
  }
  for (const Buffer& buffer : fixture_.buffers_) {
    if (!buffer.output || buffer.checked) continue;
    call["expected_" + buffer.name] = static_cast<Integer>(buffer.expected.values.address);
  }
  if (!program_.image.empty()) run_program(call);
  if (!test_.python_reference.empty()) run_python_reference(device_, test_, call);
  std::vector<PlacedOutput> before;
  std::vector<PlacedOutput> answers;
  for (const Output& output : outputs_) {
    const BufferCase& buffer = output.buffer;
    const BufferCase layout = output.expected.layout(buffer);
    if (test_.reference_writes_outputs) {
      harness_.widen(fixture_.arena(0) + output.buffer.start, buffer, target(output));
    } else if (!buffer.answer_file.empty()) {
      fixture_.upload(read_npy_components(buffer.answer_file), target(output), layout);
    }
    // What is not compared must not widen the allowances of what is.
    if (const Memory& duties = output.expected.duties; duties.address != 0) {
      harness_.fill_bits(target(output), layout, true, 0, duties, must_stay | may_differ);
    }
    answers.push_back({target(output), layout});
    before.push_back({fixture_.pristine_.address + output.buffer.start, buffer});
  }
  // A last value that equals the fill passes for a blank, and would fail right kernels. Files
  // answer one call and leave no choice. Any other reference answers many, and can take another
  // fill.
  if (!computes()) {
    fixture_.movable_ = between_blank_ends(device_, before, answers);
  } else if (!is_other && test_.demand == Demand::telling) {
    const auto blank = between_blank_ends(device_, before, answers);
    with_blank_end_ = blank.empty() ? "" : blank.begin()->first;
  }
  sort_free_orders(device_, std::move(answers), fixture_.movable_);
}

void Reference::run_program(const Scope& call) const try {
  fixture_.run(program_, call);
} catch (const DeviceError& error) {
  if (test_.reference_variant.empty()) throw;
  throw DeviceError(error.what() + ("\n" + other_reference_advice(test_.reference_variant)));
}

void Reference::answer() {
  fixture_.restore(0);
  run(false);
  for (Output& output : outputs_) {
    output.survey = survey(output, output.expected.values);
    output.whole = output.survey.fractions == 0;
    if (!output.buffer.is_wide_integer() || output.survey.rounded == 0) continue;
    throw DeviceError(fmt::format(
        "expected_{0} has integers beyond 2^53, whose low bits a double loses. Let the reference "
        "write {0} itself",
        output.buffer.name));
  }
}

// Whether its answer to other inputs differs in any bit.
bool Reference::has_moved(const Output& output) const {
  return survey(output, output.other).digest != output.survey.digest;
}

// Draw 0 gives the case's own.
void Reference::draw_inputs(std::uint64_t draw) const {
  fixture_.make_inputs(fixture_.arena(0), test_.seed + 7919 * draw);
}

// Returns false if the case has no input that can change so.
bool Reference::change_inputs(Address arena, const Change& change) {
  const bool thins = change.how == Change::How::thin_out;
  bool any = false;
  for (const Buffer& buffer : fixture_.buffers_) {
    const bool has_reals =
        buffer.input && buffer.is_real() && (!buffer.integers || test_.preparation);
    const bool suits =
        change.how == Change::How::nudge ? buffer.count() >= change.one_in : is_spread(buffer);
    if (thins ? !is_thinned(test_, buffer) : !has_reals || !suits) continue;
    // The factors of a term must be spared together.
    harness_.change(arena + buffer.start, buffer, change,
                    ~test_.seed * 64 + (thins ? 0 : ++changes_));
    any = true;
  }
  return any;
}

// Returns false, having run nothing, if no input can change so.
bool Reference::answer_changed_inputs(const Change& change) {
  fixture_.restore(0);
  if (!computes() || !change_inputs(fixture_.arena(0), change)) return false;
  answer_other_inputs();
  for (Output& output : outputs_) {
    output.whole = output.whole && survey(output, output.other).fractions == 0;
  }
  return true;
}

// Equal inputs make ties, which right kernels may break differently. So an output is judged only
// if it looks like a sum: it is no index, and it is larger than any input.
void Reference::answer_for_signs() {
  for (Output& output : outputs_) {
    const bool is_coarse =
        runtime::element_type(output.buffer.type).bytes < 4 || output.survey.largest > coarse_above;
    output.expected.judged = output.buffer.by_sensitivity && (!output.whole || is_coarse);
  }
  change_inputs(fixture_.pristine_.address, {Change::How::to_sign});
  answer();
  for (int run = 0; run < whole_reruns && std::ranges::any_of(outputs_, &Output::whole) &&
                    answer_changed_inputs({Change::How::to_zero, 4});
       ++run) {
    for (Output& output : outputs_) {
      output.survey.largest = std::max(output.survey.largest, survey(output, output.other).largest);
    }
  }
  bool any = false;
  for (Output& output : outputs_) {
    any |= output.expected.judged &= output.whole && output.survey.largest >= least_sum_of_signs;
  }
  if (!any) throw DeviceError("no output is a sum of whole numbers");
  answer();
}

// Zeros shorten a sum only if they add nothing to it, unlike in a sum of exp(x).
void Reference::answer_for_sparse_inputs() {
  const auto terms = [&](const Output& output) { return inputs_per_element(test_, output.buffer); };
  double most = 0;
  for (Output& output : outputs_) {
    output.expected.judged = output.buffer.by_sensitivity && !output.whole;
  }
  const bool has_zeros = answer_changed_inputs({Change::How::thin_out, UINT32_MAX});
  for (Output& output : outputs_) {
    output.expected.judged &= has_zeros && survey(output, output.other).largest == 0;
    if (output.expected.judged) most = std::max(most, terms(output));
  }
  const auto one_in = static_cast<std::uint32_t>(most / sparse_sum_terms);
  if (one_in < 2 || !change_inputs(fixture_.pristine_.address, {Change::How::thin_out, one_in})) {
    throw DeviceError("no output is a sum that zeros shorten");
  }
  const bool leaves_fill = std::ranges::any_of(test_.buffers, [&](const BufferCase& buffer) {
    return is_thinned(test_, buffer) && !may_be_zero(buffer);
  });
  for (Output& output : outputs_) {
    output.expected.judged &= terms(output) == most;
    output.expected.only_near_misses = leaves_fill;
  }
  thinned_by_ = one_in;
  answer();
}

// Returns how many runs the motions add up.
int Reference::measure_motions() {
  using Clock = std::chrono::steady_clock;
  const auto note_motions = [&](const Change& change, bool mark) {
    if (!answer_changed_inputs(change)) return false;
    for (const Output& output : outputs_) {
      if (!output.buffer.by_sensitivity) continue;
      harness_.note_motion(output.expected.values, output.other.address,
                           output.expected.allowances.address, mark);
    }
    return true;
  };
  const Clock::time_point enough = Clock::now() + enough_nudging;
  int runs = 0;
  while (runs < most_nudges && (runs < least_nudges || Clock::now() < enough) &&
         note_motions({.step = nudge_step(test_)}, false)) {
    ++runs;
  }
  note_motions({.one_in = long_sum_terms, .step = 0.125}, true);
  return runs;
}

// Some of how far the output has moved since its answer. It must have no motions.
std::vector<double> Reference::differences(const Output& output) const {
  const Memory& motions = output.expected.allowances;
  harness_.note_motion(output.expected.values, output.other.address, motions.address, false);
  std::vector<double> picked = harness_.pick(motions);
  device_.fill(motions.address, 0, motions.bytes);
  return picked;
}

void Reference::derive_allowances() {
  for (Output& output : outputs_) {
    if (!output.buffer.by_sensitivity) continue;
    Memory& allowances = output.expected.allowances;
    allowances = device_.allocate(output.expected.values.bytes);
    device_.fill(allowances.address, 0, allowances.bytes);
  }
  const int nudges = test_.demand == Demand::whole_sums ? 0 : measure_motions();
  // Integers cannot be nudged, but they can be drawn again.
  const bool redraws = nudges == 0 && test_.demand != Demand::whole_sums && computes();
  if (redraws) {
    draw_inputs(1);
    answer_other_inputs();
  }
  for (const Output& output : outputs_) {
    const Expectation& expected = output.expected;
    if (!output.buffer.by_sensitivity || output.buffer.count() == 0) continue;
    const bool is_confirmed = nudges > 0 || test_.demand == Demand::whole_sums ||
                              output.buffer.count() >= whole_witnesses ||
                              (computes() && output.survey.largest < surely_whole_below);
    Behaviour behaviour{
        harness_.pick(expected.values), harness_.pick(expected.allowances), nudges,
        output.survey.largest,          output.whole && is_confirmed,       thinned_by_};
    if (redraws) behaviour.differences = differences(output);
    harness_.allow(expected.values, expected.allowances.address,
                   allowance_rule(test_, output.buffer, behaviour));
  }
}

}  // namespace tilesmith
