#include "generator/manifest/test_case.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/plan.hpp"

namespace tilesmith {
namespace {

constexpr double max_buffer_bytes = 0x1p48;

// The bits of the nearest value that a 64-bit integer has.
std::uint64_t wide_bits(const Value& value, bool is_signed) {
  if (runtime::is_integer(value)) {
    return is_signed ? as_integer(value) : std::max<Integer>(as_integer(value), 0);
  }
  const double real = as_real(value);
  if (real >= (is_signed ? 0x1p63 : 0x1p64)) return is_signed ? INT64_MAX : UINT64_MAX;
  return is_signed ? static_cast<std::uint64_t>(static_cast<Integer>(std::max(real, -0x1p63)))
                   : static_cast<std::uint64_t>(std::max(real, 0.0));
}

std::array<std::uint64_t, 2> wide_bounds(const Distribution& fill, const Scope& call,
                                         bool is_signed) {
  const std::uint64_t low = wide_bits(fill.low.value(call), is_signed);
  const std::uint64_t high = wide_bits(fill.high.value(call), is_signed);
  return {low, fill.integers || high == low ? high : high - 1};
}

BufferCase buffer_case(const BufferLayout& layout, const Check& check, const Scope& call) {
  const runtime::ElementType& type = layout.type.type(call);
  BufferCase buffer{layout.name, std::string(type.name), layout.rows.integer(call),
                    layout.columns.integer(call), layout.pitch.integer(call)};
  if (buffer.rows < 0 || buffer.columns < 0 || buffer.pitch < buffer.columns) {
    throw layout.pitch.failure(layout.name + " has a negative size, or rows that overlap");
  }
  if (as_real(buffer.rows) * as_real(buffer.pitch) * as_real(type.bytes) > max_buffer_bytes) {
    throw InputError({}, layout.name + " would be larger than 256 TiB");
  }
  if (buffer.rows > 0 && buffer.columns > 0) {
    buffer.bytes = ((buffer.rows - 1) * buffer.pitch + buffer.columns) * type.bytes;
  }
  buffer.has_rows = layout.has_rows();
  buffer.output = layout.output;
  buffer.input = layout.input.holds(call);
  if (check.tolerance) buffer.peak = check.tolerance->peak.real(call);
  buffer.by_sensitivity = !check.tolerance && buffer.output && buffer.is_real();
  const bool filled = buffer.input && check.fills.contains(layout.name);
  if (filled) buffer.input_file = check.fills.at(layout.name).file;
  buffer.drawn = filled && buffer.input_file.empty();
  if (buffer.drawn) {
    const Distribution& fill = check.fills.at(layout.name);
    buffer.integers = fill.integers;
    buffer.low = fill.low.real(call);
    buffer.high = fill.high.real(call);
    if (buffer.high < buffer.low) throw fill.high.failure("the upper bound is below the lower");
    if (buffer.is_wide_integer()) buffer.wide_bounds = wide_bounds(fill, call, type.name == "i64");
  }
  return buffer;
}

std::size_t written_before(const Operation& operation, const TestCase& test) {
  const auto& buffers = test.buffers;
  const std::optional<Expression>& named = operation.written_before;
  if (!named) return std::ranges::find(buffers, true, &BufferCase::input) - buffers.begin();
  // Each buffer stands for its own name.
  Scope call = test.call;
  for (const BufferCase& buffer : buffers) call[buffer.name] = buffer.name;
  const Value name = named->value(call);
  const auto found = std::ranges::find_if(
      buffers, [&](const BufferCase& each) { return each.input && name == Value(each.name); });
  if (found == buffers.end()) throw named->failure("expected the name of an input");
  return found - buffers.begin();
}

void add_cases(const Operation& operation, const Scope& call, const Offsets& offsets,
               std::uint64_t seed, std::vector<TestCase>& cases) {
  for (const Check& check : operation.checks) {
    TestCase test{.call = call};
    for (const auto& [name, value] : check.overrides) test.call[name] = value.value(call);
    try {
      test.call = runtime::complete(operation.signature, test.call);
    } catch (const runtime::IllegalCall& error) {
      if (check.overrides.empty()) throw;
      throw InputError(check.overrides[0].second.where, error.what());
    }
    test.description =
        fmt::format("{} inputs at {}", check.name, problem_key(operation.signature, test.call));
    for (const BufferLayout& layout : operation.buffers) {
      BufferCase& buffer = test.buffers.emplace_back(buffer_case(layout, check, test.call));
      if (operation.answer_files.contains(buffer.name)) {
        buffer.answer_file = operation.answer_files.at(buffer.name);
      }
      if (!offsets.contains(buffer.name)) continue;
      buffer.offset = offsets.at(buffer.name);
      test.description += fmt::format(" {}+{}", buffer.name, buffer.offset);
    }
    test.check = &check - operation.checks.data();
    test.written_before = written_before(operation, test);
    test.reference_writes_outputs = operation.reference_writes_outputs;
    test.python_reference = operation.python_reference;
    if (check.prepare) test.preparation.emplace();
    if (check.tolerance) {
      test.relative = check.tolerance->relative.real(test.call);
      test.absolute = check.tolerance->absolute.real(test.call);
    }
    test.seed = seed + cases.size();
    cases.push_back(std::move(test));
  }
}

// Sizes are computed from the problem's. Arguments start again from their defaults, and are
// computed from the new sizes.
Scope awkward_call(const Signature& signature, const AwkwardCall& awkward, const Scope& problem) {
  Scope call;
  for (const runtime::Field& field : signature.fields) {
    const auto given = std::ranges::find_if(
        awkward.overrides, [&](const auto& entry) { return entry.first == field.name; });
    const bool argument = field.role == Role::argument;
    if (given != awkward.overrides.end()) {
      call[field.name] = given->second.value(argument ? call : problem);
    } else {
      call[field.name] =
          argument ? runtime::evaluate(*field.fallback, call) : problem.at(field.name);
    }
  }
  return runtime::complete(signature, call);
}

Scope with_addresses(const TestCase& test) {
  Scope call = test.call;
  for (const BufferCase& buffer : test.buffers) {
    call[buffer.name] =
        runtime::aligned_address + buffer.offset * runtime::element_type(buffer.type).bytes;
  }
  return call;
}

}  // namespace

bool has_answer(const Operation& operation, const TestCase& test, const Scope& problem) {
  if (!operation.answer_files.empty()) return test.call == problem;
  return std::ranges::none_of(operation.reference.guards, [&](const Expression& guard) {
    return operation.reference_writes_outputs &&
           never_holds(fold(guard.tree, with_addresses(test)));
  });
}

double inputs_per_element(const TestCase& test, const BufferCase& output) {
  Integer most = 0;
  for (const BufferCase& buffer : test.buffers) {
    if (buffer.input) most = std::max(most, buffer.count());
  }
  return as_real(most) / as_real(std::max<Integer>(output.count(), 1));
}

std::vector<TestCase> problem_cases(const Operation& operation, const Scope& problem,
                                    std::uint64_t seed, const Offsets& offsets) {
  std::vector<TestCase> cases;
  add_cases(operation, problem, offsets, seed, cases);
  return cases;
}

std::vector<TestCase> awkward_cases(const Operation& operation, const Scope& problem,
                                    std::uint64_t seed) {
  std::vector<TestCase> cases;
  if (!operation.awkward_calls) return cases;
  for (const AwkwardCall& awkward : *operation.awkward_calls) {
    try {
      add_cases(operation, awkward_call(operation.signature, awkward, problem), awkward.offsets,
                seed, cases);
    } catch (const runtime::IllegalCall& error) {
      throw InputError(awkward.where, error.what());
    } catch (const FormulaError& error) {
      throw InputError(awkward.where, error.what());
    }
  }
  std::erase_if(cases, [&](const TestCase& test) { return !has_answer(operation, test, problem); });
  return cases;
}

bool admits(const Node& plan, const TestCase& test, Integer sm_count, std::string* why) {
  Scope call = with_addresses(test);
  call["sm_count"] = sm_count;
  return runtime::schedule(plan, call, runtime::aligned_address, why).has_value();
}

}  // namespace tilesmith
