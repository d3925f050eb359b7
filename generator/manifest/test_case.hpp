// One call with its inputs and tolerance, as plain numbers: all that a worker needs to check it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "generator/manifest/operation.hpp"

namespace tilesmith {

// It counts components as elements, as a BufferLayout does.
struct BufferCase {
  std::string name;
  std::string type;
  Integer rows = 0;
  Integer columns = 0;
  Integer pitch = 0;   // In elements.
  Integer offset = 0;  // In elements, from an aligned address.
  Integer bytes = 0;   // From its first element to its last.
  bool input = false;
  bool output = false;
  bool integers = false;  // An input is drawn from [low, high], as integers or as reals.
  double low = 0;
  double high = 0;
  bool drawn = true;       // False for an input that a file, a formula or the preparation provides.
  std::string input_file;  // These two are .npy files, if they are not empty.
  std::string answer_file;
  double peak = 0;  // The share of an output's largest expected magnitude that any element may err.
  bool by_sensitivity = false;  // An output of reals that has the default tolerance.
  double least_typical = 0;     // Stands in for its typical magnitude, if it has too few elements.
  // The bits of the least and the greatest value of a 64-bit integer, which doubles would round.
  std::optional<std::array<std::uint64_t, 2>> wide_bounds;
  bool tail_matters = false;  // The reference's answer must depend on its last element.
  bool has_rows = true;       // False if its manifest makes it a vector.
  Integer components = 1;
  bool normal = false;  // An input is drawn from a normal distribution that ends at its bounds.
  double relative = 0;  // The reference, rounded once, is right whatever the tolerance.
  double absolute = 0;
  bool checked = true;
  std::string formula;  // Of an input. These three are in notation, and of an element's place.
  std::optional<std::string> written;
  std::optional<std::string> unchecked;
  // An output whose order is free consists of records. Each set of consecutive ones is sorted.
  Integer records = 0;
  Integer records_in_set = 0;
  std::string ordered_like;
  int sort_rank = 0;  // Among the outputs that are ordered alike. The least decides first.

  Integer count() const { return rows * columns; }
  bool is_real() const { return runtime::element_type(type).kind == runtime::Kind::floating; }
  bool is_wide_integer() const { return type == "i64" || type == "u64"; }
};

// What the reference's answer must be like, or the case is refused.
enum class Demand {
  none,
  telling,   // None is refused, but one that a wrong kernel could hardly miss is noted as weak.
  complete,  // With every element written. The reference may not be meant for this call.
  // The same, and outputs that are updated in place change throughout. No poison shows a tail that
  // the reference has skipped there.
  complete_in_place,
  // Real inputs are replaced by their signs, and only outputs that are then sums of whole numbers
  // are judged. Such a sum is exact in any order, so one dropped term shows however long it is.
  whole_sums,
  // Most real inputs are replaced by zeros, for long sums that are then scaled, such as a mean.
  sparse_sums,
  tail_counts,  // An input whose `tail_matters` has it do so for nearly any value.
};

struct TestCase {
  std::string description;
  Scope call;
  std::vector<BufferCase> buffers;
  std::uint64_t seed = 0;
  std::size_t check = 0;           // Among the operation's.
  std::size_t written_before = 0;  // Among the buffers. Past them if there is no input.
  bool reference_writes_outputs = false;
  std::string python_reference;
  std::string reference_variant;
  std::optional<Executable> preparation;  // If the check has one. Empty until it is compiled.
  Demand demand = Demand::none;
  unsigned time_limit = 0;  // In seconds, for each run of the reference. 0 for none.
};

// What to do if the variant that is the reference cannot be compiled or run.
std::string other_reference_advice(const std::string& variant);

// Elements that are read for each that is written to `output`.
double inputs_per_element(const TestCase& test, const BufferCase& output);

using Offsets = std::map<std::string, Integer>;

// One case for each of the operation's checks.
std::vector<TestCase> problem_cases(const Operation& operation, const Scope& problem,
                                    std::uint64_t seed, const Offsets& offsets = {});

// One case for each check on each awkward call that the operation lists, starting from `problem`.
std::vector<TestCase> awkward_cases(const Operation& operation, const Scope& problem,
                                    std::uint64_t seed);

// Files answer the problem alone, and a reference what its guards admit.
bool has_answer(const Operation& operation, const TestCase& test, const Scope& problem);

// Whether `plan` admits the case, on a device with `sm_count` multiprocessors.
bool admits(const Node& plan, const TestCase& test, Integer sm_count, std::string* why = nullptr);

}  // namespace tilesmith
