// Evaluates a formula of an element's place for a whole buffer, on the host.
#include <algorithm>
#include <future>

#include "runtime/notation.hpp"
#include "support/environment.hpp"
#include "tuner/worker/harness.hpp"

namespace tilesmith {
namespace {

constexpr Integer least_for_a_thread = 1 << 16;

// What `at` gives for the place of each component.
template <class At>
auto at_each_place(const BufferCase& buffer, const char* what, const At& at) {
  std::vector<decltype(at(Scope()))> values(buffer.count());
  const auto evaluate_range = [&](Integer first, Integer end) {
    Scope place;
    Value& index = place["index"];
    Value& row = place["row"];
    Value& column = place["column"];
    Value& component = place["component"];
    try {
      for (Integer i = first; i < end; ++i) {
        index = i / buffer.components;
        row = i / buffer.columns;
        column = i % buffer.columns / buffer.components;
        component = i % buffer.components;
        values[i] = at(place);
      }
    } catch (const FormulaError& error) {
      throw JobError("mend the {} of {}, which has no value at index {}: {}", what, buffer.name,
                     as_integer(index), error.what());
    }
  };
  const Integer share = std::max(least_for_a_thread, buffer.count() / available_cores() + 1);
  std::vector<std::future<void>> parts;
  for (Integer first = 0; first < buffer.count(); first += share) {
    parts.push_back(std::async(std::launch::async, evaluate_range, first,
                               std::min(first + share, buffer.count())));
  }
  for (std::future<void>& part : parts) part.get();
  return values;
}

}  // namespace

Array formula_values(const BufferCase& input) {
  const Node formula = runtime::read_tree(input.formula);
  const auto values_as = [&](std::string_view type, auto as_element) {
    const auto at = [&](const Scope& place) {
      return as_element(runtime::evaluate(formula, place));
    };
    return make_array("the formula of " + input.name, type, {input.count()},
                      at_each_place(input, "formula", at));
  };
  return input.is_real() ? values_as("f64", as_real) : values_as("i64", as_integer);
}

std::vector<unsigned char> duties_of(const BufferCase& output) {
  const Node written = runtime::read_tree(output.written.value_or("1"));
  const Node unchecked = runtime::read_tree(output.unchecked.value_or("0"));
  return at_each_place(
      output, "`written` or `unchecked`", [&](const Scope& place) -> unsigned char {
        if (!is_true(runtime::evaluate(written, place))) return must_stay;
        return is_true(runtime::evaluate(unchecked, place)) ? may_differ : must_match;
      });
}

}  // namespace tilesmith
