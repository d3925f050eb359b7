#include "tuner/measure/row_probe.hpp"

#include <algorithm>
#include <array>

#include "support/lists.hpp"

namespace tilesmith {
namespace {

// Primes, so that copies of a row fall on every place in a tile.
constexpr auto periods =
    std::to_array<Integer>({7, 17, 37, 67, 131, 257, 521, 1031, 2053, 4099, 8209, 16411, 32771,
                            65537, 131101, 262147, 524309, 1048583, 2097169});

// Rounding to bf16 shows another order of a sum of 200 terms in one element of 20,000, and that
// order may hold in only one tile. In wider types, most elements show it.
constexpr double narrow_elements = 1 << 21;
constexpr double wide_elements = 1 << 12;

// Rows with so many more inputs than results have long sums, which show their order more often.
constexpr double most_inputs = 1 << 25;

// Sums of whole numbers are the same in any order.
bool has_fractions(const TestCase& test) {
  return std::ranges::any_of(test.buffers, [](const BufferCase& buffer) {
    return buffer.input && buffer.is_real() && !buffer.integers;
  });
}

}  // namespace

RowProbe::RowProbe(const Operation& operation, const Scope& problem, std::string size)
    : operation_(operation), problem_(problem), size_(std::move(size)) {
  lines_ = transformed(operation.buffers, [&](const auto& each) { return lines_of(each); });
  for (const TestCase& test : problem_cases(operation, problem, 0)) {
    if (!has_fractions(test) || !operation.checks[test.check].overrides.empty()) continue;
    check_ = test.check;
    break;
  }
  choose_period();
  require_plain_shared_inputs();
}

// What `prepare` makes may describe the batch, as the ends of groups do, and so suit no other.
void RowProbe::require_plain_shared_inputs() const {
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    const BufferLayout& layout = operation_.buffers[i];
    const bool is_shared =
        lines_[i] == 0 && inputs_.buffers[i].input && inputs_.buffers[i].bytes > 0;
    if (!is_shared || operation_.checks[check_].fills.contains(layout.name)) continue;
    throw InputError(layout.columns.where,
                     "invariance in {} cannot be checked, since all rows share {}, which a check's "
                     "`prepare` makes for one batch",
                     size_, layout.name);
  }
}

// An argument at its default follows the size, as a pitch may.
Scope RowProbe::problem_with(Integer rows) const {
  Scope call = problem_;
  call[size_] = rows;
  for (const runtime::Field& field : operation_.signature.fields) {
    if (field.role != Role::argument || !is_default(field, problem_)) continue;
    call[field.name] = runtime::evaluate(*field.fallback, call);
  }
  return call;
}

Integer RowProbe::lines_of(const BufferLayout& buffer) const {
  const Scope one = problem_with(1);
  const Integer rows = buffer.rows.integer(one);
  const Integer columns = buffer.columns.integer(one);
  const auto grows = [&](bool in_rows, bool in_columns) {
    return std::ranges::all_of(std::array<Integer, 3>{2, 3, 1024}, [&](Integer count) {
      const Scope many = problem_with(count);
      return buffer.rows.integer(many) == rows * (in_rows ? count : 1) &&
             buffer.columns.integer(many) == columns * (in_columns ? count : 1);
    });
  };
  if (grows(true, false)) return rows * columns > 0 ? 1 : 0;
  if (grows(false, true)) return columns > 0 ? rows : 0;
  if (grows(false, false) && !buffer.is_checked()) return 0;
  throw InputError(buffer.columns.where,
                   "results cannot be invariant in {0}: of {1}, either the rows or the columns "
                   "must be a multiple of {0}{2}",
                   size_, buffer.name, buffer.output ? "" : ", or neither may depend on it");
}

void RowProbe::choose_period() {
  const Scope one = problem_with(1);
  double wanted = 0;
  double inputs = 1;
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    const BufferLayout& buffer = operation_.buffers[i];
    if (lines_[i] == 0) continue;
    const double elements = buffer.rows.real(one) * buffer.columns.real(one);
    if (!buffer.output) inputs += elements;
    if (!buffer.is_checked() || elements == 0) continue;
    const bool is_narrow = buffer.type.type(one).bytes <= 2;
    wanted = std::max(wanted, (is_narrow ? narrow_elements : wide_elements) / elements);
  }
  wanted = std::min(wanted, std::max(most_inputs / inputs, 512.0));
  // The operation may admit only few rows, or only round numbers of them.
  for (auto count = std::lower_bound(periods.begin(), periods.end() - 1, wanted) - periods.begin();
       count >= 0; --count) {
    period_ = periods.at(count);
    for (Integer factor = 1; factor <= 256; factor *= 2) {
      if (std::optional<TestCase> legal = call(factor * period_)) {
        inputs_ = std::move(*legal);
        return;
      }
    }
  }
  throw InputError({},
                   "invariance in {0} cannot be checked, since {1} admits too few values of {0}",
                   size_, operation_.name());
}

std::optional<TestCase> RowProbe::call(Integer rows) const try {
  return problem_cases(operation_, runtime::complete(operation_.signature, problem_with(rows)),
                       0)[check_];
} catch (const runtime::IllegalCall&) {
  return std::nullopt;
}

ProbeBatch RowProbe::batch(const TestCase& call, Integer first) const {
  ProbeBatch result{call.call, as_integer(call.call.at(size_)), period_, first};
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    if (lines_[i] == 0) continue;
    const BufferCase& source = inputs_.buffers[i];
    result.buffers.push_back(
        {call.buffers[i], lines_[i], source.count(), source.columns, source.pitch});
  }
  return result;
}

}  // namespace tilesmith
