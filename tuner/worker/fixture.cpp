#include "tuner/worker/fixture.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/notation.hpp"
#include "support/npy.hpp"

namespace tilesmith {
namespace {

constexpr Integer gap = Fixture::gap;
constexpr Integer wide_gap = 256 << 10;

Integer element_bytes(const BufferCase& buffer) { return runtime::element_type(buffer.type).bytes; }

// Besides its answer, an output may need allowances, and room for the answer to other inputs.
Integer answer_bytes(const BufferCase& buffer) {
  return buffer.output ? buffer.count() * 8 * (buffer.by_sensitivity ? 3 : 1) : 0;
}

std::string describe_value(const BufferCase& buffer, std::uint64_t bits) {
  if (buffer.type == "u64") return fmt::format("{}", bits);
  if (buffer.type == "i64") return fmt::format("{}", static_cast<Integer>(bits));
  const auto value = std::bit_cast<double>(bits);
  return buffer.type == "f64" || !buffer.is_real() ? fmt::format("{}", value)
                                                   : fmt::format("{:.9g}", value);
}

}  // namespace

runtime::Schedule scheduled(runtime::Plan& plan, const Scope& call, Address workspace) {
  std::string why;
  if (auto schedule = plan.schedule(call, workspace, &why)) return std::move(*schedule);
  throw DeviceError(why);
}

Fixture::Fixture(const Harness& harness, TestCase test, Integer spare_bytes)
    : harness_(harness), test_(std::move(test)) {
  for (const BufferCase& buffer : test_.buffers) {
    buffers_.push_back({buffer, buffers_.size() == test_.written_before});
  }
  std::ranges::stable_sort(buffers_, {}, &BufferCase::output);
  Integer end = 0;
  Integer needed = spare_bytes;
  for (Buffer& buffer : buffers_) {
    buffer.start = runtime::round_up(end, gap) + (buffer.output ? wide_gap : gap) +
                   buffer.offset * element_bytes(buffer);
    end = buffer.start + buffer.bytes;
    needed += answer_bytes(buffer);
  }
  const Integer bytes = runtime::round_up(end, gap) + wide_gap;
  Device& device = harness.device();
  needed += 2 * bytes;
  if (needed > device.free_bytes()) {
    throw NoRoom(fmt::format("a check takes {} MiB, and the device has {} MiB free", needed >> 20,
                             device.free_bytes() >> 20));
  }
  pristine_ = device.allocate(bytes);
  make_inputs(pristine_.address, test_.seed);
  reserve_copies(1);
}

void Fixture::make_inputs(Address arena, std::uint64_t seed) const {
  harness_.device().fill(arena, poison, pristine_.bytes);
  for (std::uint64_t own_seed = seed * 64; const Buffer& buffer : buffers_) {
    if (buffer.drawn) harness_.fill(arena + buffer.start, buffer, own_seed);
    ++own_seed;
    if (!buffer.input_file.empty()) upload_file(buffer.input_file, arena + buffer.start, buffer);
  }
  if (!test_.preparation) return;
  if (test_.preparation->image.empty()) throw JobError("the check's `prepare` was not compiled");
  Scope call = call_at(arena);
  call["seed"] = static_cast<Integer>(seed & INT64_MAX);
  run(*test_.preparation, call);
}

// Writes a file's elements as `layout` has them, with poison between the rows.
void Fixture::upload_file(const std::string& path, Address target, const BufferCase& layout) const {
  const Array array = read_npy(path);
  if (element_count(array.shape) != layout.rows * layout.columns) {
    throw JobError(path + " has changed while it was in use");
  }
  const ElementType& type = element_type(layout.type);
  std::vector<unsigned char> bytes(layout.bytes, poison);
  for (Integer row = 0; layout.bytes > 0 && row < layout.rows; ++row) {
    convert(array.type, array.contents.bytes.data() + row * layout.columns * array.type.bytes, type,
            bytes.data() + row * layout.pitch * type.bytes, layout.columns, path);
  }
  harness_.device().upload(target, bytes.data(), layout.bytes);
}

void Fixture::run(const Executable& program, const Scope& call) const {
  Device& device = harness_.device();
  runtime::Plan plan(runtime::read_tree(program.plan));
  const Memory scratch = device.allocate(scheduled(plan, call, 0).workspace_bytes);
  const Code code = device.load(program.image);
  // A reference may never return from a call that it was not meant for. This ends the worker.
  alarm(test_.time_limit);
  const std::shared_ptr<void> cancel(nullptr, [](void*) { alarm(0); });
  device.run(code(scheduled(plan, call, scratch.address).commands));
  device.synchronize();
}

Scope Fixture::call_at(Address arena) const {
  Scope call = test_.call;
  call["sm_count"] = harness_.device().info().identity.sm_count;
  for (const Buffer& each : buffers_) call[each.name] = static_cast<Integer>(arena) + each.start;
  return call;
}

Scope Fixture::call(Integer copy) const { return call_at(arena(copy)); }

// A longer writer would only make its own time harder to take off: what it wrote first would have
// left the cache.
Job Fixture::writer(Integer copy) const {
  constexpr Integer most_bytes = 2 << 20;
  const auto input = std::ranges::find_if(buffers_, &Buffer::is_written_before);
  if (input == buffers_.end()) return harness_.writer(arena(copy), 0);
  return harness_.writer(arena(copy) + input->start / 16 * 16,
                         runtime::round_up(std::min(input->bytes, most_bytes), 16));
}

Integer Fixture::buffer_bytes() const {
  Integer bytes = 0;
  for (const Buffer& buffer : buffers_) bytes += buffer.count() * element_bytes(buffer);
  return bytes;
}

bool Fixture::updates_in_place() const {
  return std::ranges::any_of(
      test_.buffers, [](const BufferCase& buffer) { return buffer.input && buffer.output; });
}

bool Fixture::reserve_copies(Integer count) {
  if (working_.bytes >= count * pristine_.bytes) return false;
  working_ = {};
  working_ = harness_.device().allocate(count * pristine_.bytes);
  for (Integer copy = 0; copy < count; ++copy) restore(copy);
  return true;
}

void Fixture::restore(Integer copy) const {
  harness_.device().copy(arena(copy), pristine_.address, pristine_.bytes);
}

void Fixture::restore_outputs(Integer copy) const {
  for (const Buffer& buffer : buffers_) {
    if (!buffer.output) continue;
    harness_.device().copy(arena(copy) + buffer.start, pristine_.address + buffer.start,
                           buffer.bytes);
  }
}

void Fixture::soil_outputs(Integer copy, bool zeros) const {
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    BufferCase bits = buffers_[i];
    if (bits.input || !bits.output) continue;
    const Integer width = 8 * element_bytes(bits);
    bits.type = fmt::format("u{}", width);
    bits.integers = false;
    bits.low = 0;
    bits.high = zeros ? 0 : std::exp2(width);
    bits.wide_bounds = {0, zeros ? 0 : UINT64_MAX};
    harness_.fill(arena(copy) + buffers_[i].start, bits, test_.seed + i);
  }
}

Verdict Fixture::inspect(Integer copy, Sample sample) const {
  Verdict result{.sample = sample};
  for (const Buffer& buffer : buffers_) {
    if (!buffer.output) continue;
    const Findings findings = harness_.compare(
        arena(copy) + buffer.start, pristine_.address + buffer.start, buffer, buffer.expected);
    if (!buffer.expected.judged) continue;
    result.digest += findings.digest;
    if (findings.wrong == 0 || (buffer.expected.only_near_misses && findings.far_off > 0)) continue;
    const std::string expected = describe_value(buffer, findings.expected);
    result.outcome = Outcome::wrong_result;
    result.near_miss = buffer.by_sensitivity && findings.far_off == 0;
    result.reason = fmt::format("{} of {} elements of {} are wrong: [{}, {}] is {}, not {}",
                                findings.wrong, buffer.count(), buffer.name,
                                findings.index / buffer.columns, findings.index % buffer.columns,
                                describe_value(buffer, findings.found), expected);
    if (expected.ends_with("nan")) {
      result.reason +=
          " (the reference wrote a NaN there, or nothing: an output that is only partly "
          "written needs a `fill`)";
    }
    return result;
  }
  if (const auto offset =
          harness_.first_difference(arena(copy), pristine_.address, pristine_.bytes)) {
    return {Outcome::wrong_result, describe_change(*offset)};
  }
  return result;
}

std::string Fixture::describe_change(Integer offset) const {
  const auto distance = [&](const Buffer& each) {
    return std::max({each.start - offset, offset - (each.start + each.bytes - 1), Integer{0}});
  };
  const Buffer& buffer = *std::ranges::min_element(buffers_, {}, distance);
  if (distance(buffer) > 0) {
    return fmt::format("wrote out of bounds, {} byte(s) {} {}", distance(buffer),
                       offset < buffer.start ? "before" : "after", buffer.name);
  }
  return buffer.output ? "wrote out of bounds, between the rows of " + buffer.name
                       : "changed the input " + buffer.name;
}

}  // namespace tilesmith
