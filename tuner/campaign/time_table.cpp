#include "tuner/campaign/time_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "generator/space/space.hpp"
#include "support/lists.hpp"
#include "tuner/campaign/binaries.hpp"

namespace tilesmith {
namespace {

// How firmly the weights of a family, a binary and a variant are held to those of the level above.
constexpr std::array stiffness{0.002, 0.01, 0.01};
constexpr int variant_level = 2;

constexpr std::size_t candidates_of_search = 3;
constexpr double least_lead = 1.015;      // Of a new candidate, over the others on its problem.
constexpr double untimed_penalty = 1.06;  // Or the cover would seek out the costs' errors.
constexpr double least_share = 0.01;      // Of a cost, for a term to be worth evaluating.
constexpr std::size_t folds = 4;

// A header evaluates it for every member, so terms that differ only by a constant factor are taken
// together.
Node weighted_sum(const std::vector<std::pair<double, Node>>& terms) {
  Node sum = literal(0.0);
  std::map<std::string, std::pair<double, Node>> distinct;
  for (auto [weight, term] : terms) {
    if (term.op == Op::literal) {
      sum.value = as_real(sum.value) + weight * as_real(term.value);
      continue;
    }
    if (term.op == Op::multiply && term[1].op == Op::literal) {
      weight *= as_real(term[1].value);
      term = Node(term[0]);
    }
    distinct.try_emplace(to_notation(term), 0, term).first->second.first += weight;
  }
  for (const auto& [text, each] : distinct) {
    sum = sum + literal(each.first) * each.second;
  }
  return sum;
}

// A trial may be older than the family's constraints, or from a campaign with other limits.
bool is_valid(const Variant& variant, const BuildContext& context) {
  return unmet_requirement(*variant.family, context.known()) == nullptr &&
         !valid_among({variant.config}, *variant.family, context, {}).empty();
}

}  // namespace

TimeTable::TimeTable(const Campaign& campaign, BuildContext context, const db::Connection& database,
                     const db::Conditions& conditions)
    : campaign_(campaign), context_(std::move(context)) {
  const Operation& operation = *campaign.operation;
  for (const Family* family : campaign.families) {
    terms_.try_emplace(family, operation, *family);
    is_in_source_[family] = parameters_in_source(*family);
  }
  const std::string attributes = attribute_key(operation.signature, context_.problem);
  refuted_ = db::refuted(database, attributes, conditions.device.architecture, conditions.compiler);
  const std::vector<db::Problem> problems = db::problems(database, operation.name());
  // Every search's candidates are promoted before any later trial is read, as they were at the
  // time.
  for (const db::Stage stage : {db::Stage::search, db::Stage::cross}) {
    for (const db::Problem& problem : problems) {
      if (problem.attributes == attributes) read_trials(database, problem, stage, conditions);
    }
  }
}

void TimeTable::read_trials(const db::Connection& database, const db::Problem& problem,
                            db::Stage stage, const db::Conditions& conditions) {
  const std::optional<Scope> fields = try_problem_from_key(*context_.signature, problem.key);
  if (!fields) return;
  std::optional<std::size_t> column;
  for (const auto& [its, trial] : db::trials(database, problem)) {
    const auto family = std::ranges::find(campaign_.families, trial.family, &Family::name);
    if (trial.stage != stage || family == campaign_.families.end() ||
        its.device != conditions.device || !campaign_.is_ranked_like(its)) {
      continue;
    }
    const bool is_current =
        (*family)->hash == trial.source_hash && its.compiler == conditions.compiler;
    const auto config = find_configuration(**family, trial.parameters);
    if (!config || !(is_current || campaign_.refit)) continue;
    if (!campaign_.covers({*family, *config})) continue;
    if (!column) column = column_of(*fields);
    add(row_of({*family, *config}), *column, trial);
  }
  if (column) promote(*column, stage == db::Stage::search ? candidates_of_search : 1);
}

std::size_t TimeTable::row_of(const Variant& variant) {
  const auto [found, is_new] =
      row_numbers_.try_emplace({variant.family, variant.config}, rows.size());
  if (is_new) {
    const bool is_refuted = refuted_.contains({variant.family->hash, variant.parameters()});
    rows.push_back({variant, variant.values(), is_refuted});
  }
  return found->second;
}

std::size_t TimeTable::column_of(const Scope& problem) {
  const auto found = std::ranges::find_if(
      columns, [&](const Column& each) { return each.context.problem == problem; });
  if (found != columns.end()) return found - columns.begin();
  BuildContext context = context_;
  context.problem = problem;
  columns.push_back({context, context.known()});
  for (const std::size_t candidate : candidates) extend(rows[candidate]);
  return columns.size() - 1;
}

void TimeTable::add(std::size_t row, std::size_t column, const db::Trial& trial) {
  Column& place = columns[column];
  // A refusal may be due to a lower `max_workspace` than the campaign that timed it had.
  if (trial.outcome != Outcome::launch_refused || !place.times.contains(row)) {
    place.times[row] = {trial.ms.value_or(INFINITY), terms_at(rows[row], place)};
  }
  place.best_ms = std::min(place.best_ms, place.times[row].ms);
  if (trial.stage != db::Stage::cross) return;
  place.is_crossed = true;
  crossing_time += Seconds(trial.seconds);
}

void TimeTable::promote(std::size_t column, std::size_t count) {
  std::multimap<double, std::size_t> others;
  double bar = INFINITY;
  for (const auto& [row, time] : columns[column].times) {
    if (rows[row].failed) continue;
    if (rows[row].home) bar = std::min(bar, time.ms / least_lead);
    if (!rows[row].home) others.emplace(time.ms, row);
  }
  for (const auto& [ms, number] : others) {
    if (ms >= bar || count == 0) break;
    Row& row = rows[number];
    if (!is_valid(row.variant, columns[column].context)) continue;
    --count;
    row.home = column;
    const Instance instance =
        instantiate(row.variant.family->program, row.values, columns[column].context);
    for (const Node& part : instance.plan.children) {
      if (part.is("guard")) row.guards.push_back(terms_.at(row.variant.family).add_guard(part[1]));
    }
    row.weights = weights(row.variant, variant_level);
    extend(row);
    candidates.push_back(number);
  }
}

std::vector<float> TimeTable::terms_at(const Row& row, Column& column) {
  return terms_.at(row.variant.family).at(column.call, row.values, row.guards);
}

void TimeTable::extend(Row& candidate) {
  const std::size_t width = terms_.at(candidate.variant.family).formulas.size();
  while (candidate.terms.size() < width * columns.size()) {
    append(candidate.terms, terms_at(candidate, columns[candidate.terms.size() / width]));
  }
}

TimeTable::Group TimeTable::group(const Variant& variant, int level) const {
  Configuration config = variant.config;
  for (std::size_t i = 0; level < variant_level && i < config.size(); ++i) {
    if (level == 0 || !is_in_source_.at(variant.family)[i]) config[i] = 0;
  }
  return {variant.family, level, config};
}

// Those of the smallest group that has any, up to `level`.
const Weights& TimeTable::weights(const Variant& variant, int level) const {
  static const Weights none;
  const auto found = weights_.find(group(variant, level));
  if (found != weights_.end()) return found->second;
  return level > 0 ? weights(variant, level - 1) : none;
}

void TimeTable::fit(const Wanted& is_wanted) {
  std::vector<std::vector<TimedTerms>> times(rows.size());
  for (std::size_t column = 0; column < columns.size(); ++column) {
    if (!is_wanted(column)) continue;
    for (const auto& [row, time] : columns[column].times) {
      if (std::isfinite(time.ms + time.terms[0])) {
        times[row].push_back({time.terms, time.ms, columns[column].best_ms});
      }
    }
  }
  weights_.clear();
  for (int level = 0; level <= variant_level; ++level) {
    std::map<Group, std::vector<TimedTerms>> groups;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (times[row].empty() || (level == variant_level && !rows[row].home)) continue;
      append(groups[group(rows[row].variant, level)], times[row]);
    }
    for (const auto& [key, own] : groups) {
      const Variant member{std::get<const Family*>(key), std::get<Configuration>(key)};
      const Weights prior = level == 0 ? even_weights(own) : weights(member, level - 1);
      weights_[key] = fit_weights(own, prior, stiffness.at(level));
    }
  }
  for (const std::size_t row : candidates)
    rows[row].weights = weights(rows[row].variant, variant_level);
}

double TimeTable::cost(const Variant& variant, std::size_t column) {
  return weighted_cost(weights(variant, variant_level),
                       terms_at({variant, variant.values()}, columns[column]));
}

double TimeTable::cost(std::size_t candidate, std::size_t column) const {
  const Row& row = rows[candidate];
  const std::size_t width = row.weights.size();
  return row.failed
             ? INFINITY
             : weighted_cost(row.weights, std::span(row.terms).subspan(column * width, width));
}

Prospects TimeTable::prospects(const Wanted& is_wanted) const {
  Prospects all;
  for (const std::size_t candidate : candidates) {
    std::vector<Prospect>& own = all[candidate];
    for (std::size_t number = 0; number < columns.size(); ++number) {
      const Column& column = columns[number];
      if (!is_wanted(number) || std::isinf(column.best_ms)) continue;
      const double predicted = cost(candidate, number);
      const auto time = column.times.find(candidate);
      const double ms = time != column.times.end()
                            ? time->second.ms
                            : untimed_penalty * std::max(predicted, column.best_ms);
      own.push_back({static_cast<float>(std::isinf(ms) ? ms : predicted),
                     static_cast<float>(std::log(ms / column.best_ms))});
    }
  }
  return all;
}

std::vector<std::size_t> TimeTable::choose_members(const Wanted& is_wanted) {
  fit(is_wanted);
  return cover(prospects(is_wanted), *campaign_.portfolio);
}

std::vector<double> TimeTable::cross_validate() {
  std::vector<double> speeds;
  for (std::size_t fold = 0; fold < folds; ++fold) {
    const auto is_held_out = [&](std::size_t column) { return column % folds == fold; };
    const std::vector<std::size_t> members = choose_members(std::not_fn(is_held_out));
    for (const Prospect& choice : cheapest(prospects(is_held_out), members)) {
      if (std::isfinite(choice.cost)) speeds.push_back(std::exp(-choice.regret));
    }
  }
  return speeds;
}

Node TimeTable::cost_formula(std::size_t candidate) const {
  const Row& row = rows[candidate];
  const std::vector<Node>& formulas = terms_.at(row.variant.family).formulas;
  const Scope fixed = merged(row.values, context_.fixed());
  std::vector<std::pair<double, Node>> terms;
  for (std::size_t j = 0; j < formulas.size(); ++j) {
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const double ms = row.weights[j] * row.terms[column * formulas.size() + j];
      if (ms <= least_share * cost(candidate, column)) continue;
      terms.emplace_back(row.weights[j], fold(formulas[j], fixed));
      break;
    }
  }
  return weighted_sum(terms);
}

}  // namespace tilesmith
