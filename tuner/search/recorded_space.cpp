// Makes spaces and histories of recorded trials.
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <map>
#include <set>
#include <utility>

#include "support/lists.hpp"
#include "tuner/search/replay.hpp"

namespace tilesmith {
namespace {

using Indices = std::map<Value, std::uint16_t>;  // Of a parameter's values.

// The index of a value, which is added to the parameter if it is new.
std::uint16_t value_index(const Value& value, Parameter& parameter, Indices& indices,
                          const Location& where) {
  const auto [entry, is_new] = indices.emplace(value, indices.size());
  if (!is_new) return entry->second;
  if (const std::size_t count = parameter.values.size(); !std::in_range<std::uint16_t>(count)) {
    throw InputError(where, "{} has more than {} values", parameter.name, count);
  }
  parameter.values.push_back(value);
  return entry->second;
}

std::set<std::string> parameter_names(const SearchSpace& space) {
  std::set<std::string> names;
  for (const std::vector<Parameter>& family : space.families) {
    for (const Parameter& parameter : family) names.insert(boost::to_lower_copy(parameter.name));
  }
  return names;
}

// A trial need not name a parameter that has only one value.
std::optional<Configuration> configuration_of(const RecordedTrial& trial,
                                              const std::vector<Parameter>& parameters) {
  Scope given;
  for (const auto& [name, value] : trial.values) given.emplace(boost::to_lower_copy(name), value);
  for (const auto& [name, value] : trial.values) given[name] = value;
  Configuration config;
  for (const auto& [name, values] : parameters) {
    const auto found = given.find(given.contains(name) ? name : boost::to_lower_copy(name));
    const auto index = std::ranges::find_if(values, [&, count = values.size()](const Value& each) {
      if (found == given.end()) return count == 1;
      const Value& recorded = found->second;
      return runtime::arithmetic::equal(each, recorded) ||
             (runtime::is_word(each) && as_word(each) == to_text(recorded));
    });
    if (index == values.end()) return std::nullopt;
    config.push_back(index - values.begin());
  }
  return config;
}

}  // namespace

RecordedSpace read_recorded_space(const std::string& path) {
  RecordedSpace recorded{.path = path, .trials = read_recorded_trials(path)};
  std::map<std::pair<std::string, std::vector<std::string>>, std::size_t> families;
  std::vector<std::vector<Indices>> indices;
  for (const RecordedTrial& trial : recorded.trials) {
    const auto names = transformed(trial.values, [](const auto& each) { return each.first; });
    const auto [entry, is_new] = families.emplace(std::pair(trial.family, names), families.size());
    const std::size_t family = entry->second;
    if (is_new) {
      recorded.space.families.push_back(
          transformed(names, [](const std::string& name) { return Parameter{name}; }));
      recorded.family_names.push_back(trial.family);
      indices.emplace_back(names.size());
    }
    Configuration config;
    for (std::size_t i = 0; i < names.size(); ++i) {
      config.push_back(value_index(trial.values[i].second, recorded.space.families[family][i],
                                   indices[family][i], trial.where));
    }
    recorded.space.points.push_back({family, std::move(config)});
    recorded.ms.push_back(trial.ms);
  }
  return recorded;
}

std::vector<Observation> history_of(const std::vector<RecordedTrial>& trials,
                                    const SearchSpace& space,
                                    const std::vector<std::string>& family_names) {
  std::map<SearchSpace::Point, std::optional<double>> times;
  for (const RecordedTrial& trial : trials) {
    // An operation of one family gives it its file's name, which may have changed since.
    const bool is_named = std::ranges::count(family_names, trial.family) > 0;
    if (!is_named && !trial.family.empty() && family_names.size() > 1) continue;
    for (std::size_t family = 0; family < space.families.size(); ++family) {
      if (is_named && family_names[family] != trial.family) continue;
      if (auto config = configuration_of(trial, space.families[family]))
        times[{family, std::move(*config)}] = trial.ms;
    }
  }
  std::vector<Observation> history;
  for (std::size_t point = 0; point < space.points.size(); ++point) {
    const auto found = times.find(space.points[point]);
    if (found != times.end()) history.push_back({point, found->second});
  }
  return history;
}

SearchPrior prior_from_file(const std::string& path, const RecordedSpace& recorded,
                            ReplaySettings settings, std::uint64_t seed, Reporter& reporter) {
  SearchPrior prior{.seed = seed};
  if (path.empty()) return prior;
  const RecordedSpace other = read_recorded_space(path);
  const std::set<std::string> names = parameter_names(recorded.space);
  if (recorded.family_names[0].empty() && parameter_names(other.space) != names) {
    throw InputError({path, 1}, "expected the parameters of {}: {}", recorded.path,
                     fmt::join(names, ", "));
  }
  settings.trials = 200;
  std::vector<RecordedTrial> tried;
  for (const auto& [point, ms] : replay(other, settings, prior).trials)
    tried.emplace_back(other.trials[point]).ms = ms;
  prior.history = history_of(tried, recorded.space, recorded.family_names);
  if (prior.history.empty())
    reporter.warn(fmt::format("no variant tried in {} is in {}", path, recorded.path));
  return prior;
}

}  // namespace tilesmith
