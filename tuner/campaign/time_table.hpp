// The times of many variants on many problems with the same attributes, and the costs that are
// fitted to them. It needs no device.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "db/queries.hpp"
#include "tuner/campaign/campaign.hpp"
#include "tuner/search/cost_model.hpp"
#include "tuner/search/cost_terms.hpp"

namespace tilesmith {

class TimeTable {
 public:
  struct Row {
    Variant variant;
    Scope values;
    bool failed = false;
    // The rest is for a candidate: a variant that has done well enough to be timed elsewhere.
    std::optional<std::size_t> home;  // Where it did so.
    std::vector<CostTerms::Guard> guards;
    std::vector<float> terms;  // Those of each column in turn.
    Weights weights;
  };

  struct Time {
    double ms = 0;  // Infinite if the launch was refused.
    std::vector<float> terms;
  };

  struct Column {
    BuildContext context;
    Scope call;  // With the parameters of the rows that were last evaluated on it.
    std::map<std::size_t, Time> times;  // By row.
    double best_ms = INFINITY;
    bool is_crossed = false;
  };

  // Reads the trials with the attributes of `context` that were made under `conditions`.
  TimeTable(const Campaign& campaign, BuildContext context, const db::Connection& database,
            const db::Conditions& conditions);

  // These two add what they do not find.
  std::size_t row_of(const Variant& variant);
  std::size_t column_of(const Scope& problem);

  void add(std::size_t row, std::size_t column, const db::Trial& trial);

  // Makes candidates of the column's `count` fastest valid variants, if they beat the others'
  // times.
  void promote(std::size_t column, std::size_t count);

  // Fits the costs to the wanted columns, and returns the rows of a portfolio for them.
  using Wanted = std::function<bool(std::size_t column)>;
  std::vector<std::size_t> choose_members(const Wanted& is_wanted = [](std::size_t) {
    return true;
  });

  // For each column, the best time over that of the member which serves it when choose_members()
  // has not seen it. It leaves the costs as fitted to a part of the table.
  std::vector<double> cross_validate();

  // In ms, by the latest fit. For a candidate, infinite if its guards decline the problem.
  double cost(const Variant& variant, std::size_t column);
  double cost(std::size_t candidate, std::size_t column) const;
  Node cost_formula(std::size_t candidate) const;

  std::vector<Row> rows;
  std::vector<Column> columns;
  std::vector<std::size_t> candidates;
  Seconds crossing_time{0};

 private:
  // Variants that share weights: a family's, those of one binary, or just one.
  using Group = std::tuple<const Family*, int, Configuration>;
  Group group(const Variant& variant, int level) const;
  const Weights& weights(const Variant& variant, int level) const;

  void read_trials(const db::Connection& database, const db::Problem& problem, db::Stage stage,
                   const db::Conditions& conditions);
  std::vector<float> terms_at(const Row& row, Column& column);
  void extend(Row& candidate);
  void fit(const Wanted& is_wanted);
  Prospects prospects(const Wanted& is_wanted) const;

  const Campaign& campaign_;
  BuildContext context_;
  db::Refutations refuted_;
  std::map<const Family*, CostTerms> terms_;
  std::map<const Family*, std::vector<bool>> is_in_source_;  // For each parameter.
  std::map<std::pair<const Family*, Configuration>, std::size_t> row_numbers_;
  std::map<Group, Weights> weights_;
};

}  // namespace tilesmith
