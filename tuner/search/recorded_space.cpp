// Reads recorded spaces from CSV files.
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <map>
#include <utility>

#include "support/csv.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"
#include "tuner/search/replay.hpp"

namespace tilesmith {
namespace {

std::size_t time_column(const CsvRow& header) {
  std::vector<std::string> names = header.cells;
  for (std::string& name : names) boost::to_lower(name);
  const auto time = std::ranges::find(names, "time_ms");
  if (time == names.end() || names.size() < 2) {
    throw InputError(header.where,
                     "expected a header of parameters and time_ms, separated by commas");
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) {
      throw InputError(header.where, "column {} has no name", i + 1);
    }
    if (std::ranges::count(names, names[i]) > 1) {
      throw InputError(header.where, "two columns are named '{:.80}'", names[i]);
    }
  }
  return time - names.begin();
}

std::optional<double> read_time(const std::string& text, const Location& where) {
  const std::optional<double> ms = number_in<double>(text);
  if (text.empty() || (ms && *ms > 0)) return ms;
  throw InputError(where,
                   "time_ms must be a positive number, or empty for a failure; "
                   "found '{:.80}'",
                   text);
}

using Indices = std::map<Value, std::uint16_t>;  // Of a parameter's values.

// The index of a cell's value, which is added to the parameter if it is new.
std::uint16_t read_value_index(const std::string& text, Parameter& parameter, Indices& indices,
                               const Location& where) {
  if (text.empty()) throw InputError(where, "{} has no value", parameter.name);
  const std::optional<double> number = number_in<double>(text);
  const auto [entry, is_new] =
      indices.emplace(number ? Value(*number) : Value(text), indices.size());
  if (!is_new) return entry->second;
  if (const std::size_t count = parameter.values.size(); !std::in_range<std::uint16_t>(count)) {
    throw InputError(where, "{} has more than {} values", parameter.name, count);
  }
  parameter.values.push_back(entry->first);
  return entry->second;
}

// A point in terms that are the same in every file.
Scope named_values(const RecordedSpace& recorded, std::size_t point) {
  const std::vector<Parameter>& parameters = recorded.space.families[0];
  const Configuration& config = recorded.space.points[point].config;
  Scope values;
  for (std::size_t i = 0; i < config.size(); ++i) {
    values[boost::to_lower_copy(parameters[i].name)] = parameters[i].values[config[i]];
  }
  return values;
}

}  // namespace

RecordedSpace read_recorded_space(const std::string& path) {
  const std::vector<CsvRow> rows = read_csv(path);
  if (rows.empty()) throw InputError({path, 1}, "the file is empty");
  const CsvRow& header = rows[0];
  const std::size_t time = time_column(header);

  RecordedSpace recorded{path};
  std::vector<Parameter>& parameters = recorded.space.families.emplace_back();
  for (std::size_t i = 0; i < header.cells.size(); ++i) {
    if (i != time) parameters.push_back({header.cells[i]});
  }
  std::vector<Indices> indices(parameters.size());
  std::map<Configuration, int> lines;
  for (auto row = rows.begin() + 1; row != rows.end(); ++row) {
    const auto& [where, cells] = *row;
    if (cells.size() != header.cells.size()) {
      throw InputError(where, "expected {} cells as in the header, found {}", header.cells.size(),
                       cells.size());
    }
    Configuration config;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (i == time) continue;
      const std::size_t column = config.size();
      config.push_back(read_value_index(cells[i], parameters[column], indices[column], where));
    }
    if (const auto [first, is_new] = lines.emplace(config, where.line); !is_new) {
      throw InputError(where, "repeats the variant of line {}", first->second);
    }
    recorded.ms.push_back(read_time(cells[time], where));
    recorded.space.points.push_back({0, std::move(config)});
  }
  if (std::ranges::none_of(recorded.ms, &std::optional<double>::has_value)) {
    throw InputError(header.where, "no row below the header has a time");
  }
  return recorded;
}

SearchPrior prior_from_file(const std::string& path, const RecordedSpace& recorded,
                            ReplaySettings settings, std::uint64_t seed, Reporter& reporter) {
  SearchPrior prior{.seed = seed};
  if (path.empty()) return prior;
  const RecordedSpace other = read_recorded_space(path);
  const std::vector<std::string> names = keys_of(named_values(recorded, 0));
  if (keys_of(named_values(other, 0)) != names) {
    throw InputError({path, 1}, "expected the parameters of {}: {}", recorded.path,
                     fmt::join(names, ", "));
  }
  settings.trials = 200;
  std::map<Scope, std::optional<double>> times;
  for (const auto& [point, ms] : replay(other, settings, prior).trials)
    times[named_values(other, point)] = ms;
  for (std::size_t point = 0; point < recorded.space.points.size(); ++point) {
    const auto found = times.find(named_values(recorded, point));
    if (found != times.end()) prior.history.push_back({point, found->second});
  }
  if (prior.history.empty())
    reporter.warn(fmt::format("no variant tried in {} is in {}", path, recorded.path));
  return prior;
}

}  // namespace tilesmith
