#include "tuner/campaign/problem_entry.hpp"

#include <algorithm>
#include <set>

#include "generator/expression/value_list.hpp"
#include "generator/manifest/test_case.hpp"
#include "support/lists.hpp"

namespace tilesmith {
namespace {

constexpr std::size_t max_problems = 10'000;

// Too many problems are refused before any is made.
void expand_ranges(std::vector<ProblemEntry>& entries) {
  std::size_t steps = 0;
  std::size_t total = 0;
  for (ProblemEntry& entry : entries) {
    std::size_t count = 1;
    for (std::vector<Setting>& values : entry.fields) {
      for (const Setting& written : std::exchange(values, {})) {
        const std::vector<std::string> texts =
            is_list_expression(written.text)
                ? transformed(read_values(written.text, written.where, steps), to_text)
                : std::vector{written.text};
        if (total + count * (values.size() + texts.size()) > max_problems) {
          throw InputError(entry.where, "the campaign has more than {} problems", max_problems);
        }
        for (const std::string& text : texts) values.push_back({written.name, text, written.where});
      }
      count *= values.size();
    }
    total += count;
  }
}

// The last field varies fastest.
std::vector<std::vector<Setting>> combinations(const ProblemEntry& entry,
                                               const Signature& signature) {
  std::vector<std::vector<Setting>> result{{}};
  for (const std::vector<Setting>& values : entry.fields) {
    // A wrong key is refused before it is copied into every combination.
    read_fields(signature, {values[0]});
    std::vector<std::vector<Setting>> longer;
    for (const std::vector<Setting>& prefix : result) {
      for (const Setting& value : values) longer.emplace_back(prefix).push_back(value);
    }
    result = std::move(longer);
  }
  return result;
}

}  // namespace

ProblemEntry read_entry(const Yaml& yaml, const Signature& signature) {
  ProblemEntry entry{yaml.where()};
  for (const auto& [name, values] : yaml.entries()) {
    if (name == "budget_factor" &&
        std::ranges::count(signature.fields, name, &runtime::Field::name) == 0) {
      const Value factor = read_value(values.text(), values.where());
      if (runtime::is_word(factor) || !(as_real(factor) > 0 && as_real(factor) <= 1000)) {
        throw values.error("budget_factor must be a number above 0, and at most 1000");
      }
      entry.budget_factor = as_real(factor);
      continue;
    }
    if (values.items().empty()) throw values.error("the list is empty");
    auto& settings = entry.fields.emplace_back();
    for (const Yaml& item : values.items()) settings.push_back({name, item.text(), item.where()});
  }
  return entry;
}

void add_problems(std::vector<ProblemEntry> entries, Campaign& campaign) {
  expand_ranges(entries);
  const Operation& operation = *campaign.operation;
  std::set<Scope> seen;
  for (const ProblemEntry& entry : entries) {
    for (const std::vector<Setting>& settings : combinations(entry, operation.signature)) {
      const Scope problem = read_problem(operation.signature, settings, entry.where);
      if (!seen.insert(problem).second) continue;
      // Whatever the operation cannot evaluate is found now, before anything is changed.
      try {
        problem_cases(operation, problem, 0);
        rough_seconds(operation, problem);
      } catch (const InputError& error) {
        throw InputError(entry.where, error.what());
      }
      campaign.problems.push_back(problem);
      if (entry.budget_factor) campaign.budget_factors[problem] = *entry.budget_factor;
    }
  }
}

}  // namespace tilesmith
