#include "tuner/campaign/warm_start.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "runtime/choice.hpp"
#include "support/lists.hpp"

namespace tilesmith {
namespace {

constexpr std::size_t nearby_problems = 4;
constexpr std::size_t least_history = 8;
constexpr std::size_t leaders_of_search = 4;

// The problem's own history knows more than other problems' winners, so they leave it some of the
// first trials.
constexpr std::size_t hints_beside_own_history = 4;

// A parameter that the family has gained since the trial takes its first value.
std::optional<Variant> variant_of(const ProblemRun& problem_run, const db::Trial& trial) {
  const auto& families = problem_run.run.campaign.families;
  const auto family = std::ranges::find(families, trial.family, &Family::name);
  if (family == families.end()) return std::nullopt;
  std::string parameters = trial.parameters;
  for (const auto& [name, values] : (*family)->parameters) {
    if ((" " + parameters).find(" " + name + "=") != std::string::npos) continue;
    parameters += " " + name + "=" + key_text(values[0]);
  }
  const std::optional<Configuration> config = find_configuration(**family, parameters);
  return config ? std::optional(Variant{*family, *config}) : std::nullopt;
}

// The problem itself comes before any other. One that can no longer be read has no distance.
std::optional<double> distance(const ProblemRun& problem_run, const db::Problem& other) {
  if (other.key == problem_run.key.key) return -1;
  const Signature& signature = *problem_run.context.signature;
  const std::optional<Scope> problem = try_problem_from_key(signature, other.key);
  if (!problem) return std::nullopt;
  return runtime::squared_log_distance(signature, *problem, problem_run.context.problem) +
         (other.attributes == problem_run.key.attributes ? 0 : 1);
}

std::vector<Variant> nearest_winners(const ProblemRun& problem_run) {
  std::multimap<double, Variant> found;
  for (const db::Shipped& winner :
       db::shipped(problem_run.run.database, problem_run.key.operation)) {
    const std::optional<double> away = distance(problem_run, winner.trial.problem);
    const std::optional<Variant> variant = variant_of(problem_run, winner.trial);
    const std::string& objective = winner.conditions.objective;
    if (objective != time_objective && objective != problem_run.run.campaign.objective) continue;
    if (!winner.general() && away && variant) found.emplace(*away, *variant);
  }
  return transformed(found, &decltype(found)::value_type::second);
}

// Times compare only under the same conditions, so each set of those makes a search of its own.
void add_searches(const ProblemRun& problem_run, const db::Problem& problem, WarmStart& past) {
  const MeasureSettings& settings = problem_run.run.campaign.measure;
  std::map<std::array<std::string, 3>, std::vector<PastTrial>> searches;
  for (auto& [conditions, trial] : db::trials(problem_run.run.database, problem)) {
    const std::optional<Variant> variant = variant_of(problem_run, trial);
    if (!variant) continue;
    if (trial.stage == db::Stage::retry && trial.outcome == Outcome::ok &&
        problem.key == problem_run.key.key) {
      // It is cleared, and has no time yet.
      std::erase_if(past.own, [&cleared = trial](const PastTrial& each) {
        return !each.trial.ms && each.trial.variant() == cleared.variant();
      });
    }
    if (trial.stage != db::Stage::search) continue;
    const bool is_timed_alike = conditions.device == problem_run.run.session.device().identity &&
                                conditions.timing == name(settings.timing);
    const bool own = problem.key == problem_run.key.key && problem_run.comparable(conditions) &&
                     is_timed_alike && variant->family->hash == trial.source_hash;
    // A variant that ran out of time gets another chance under a longer timeout.
    const Seconds allowed = settings.timeout.value_or(least_default_timeout);
    if (own && trial.outcome == Outcome::timeout && allowed.count() > trial.seconds) continue;
    (own ? past.own : searches[{conditions.device.name, conditions.compiler, conditions.timing}])
        .push_back({*variant, std::move(trial), is_timed_alike});
  }
  const auto first = std::ssize(past.related);
  for (auto& entry : searches) past.related.push_back(std::move(entry.second));
  std::ranges::stable_sort(past.related.begin() + first, past.related.end(), {},
                           [](const auto& search) { return -std::ssize(search); });
}

// For a portfolio's problems, which leave no winners: the fastest of each search, then the next.
std::vector<Variant> leaders_of(std::vector<std::vector<PastTrial>> searches) {
  std::vector<Variant> leaders;
  for (std::size_t place = 0; place < leaders_of_search; ++place) {
    for (std::vector<PastTrial>& search : searches) {
      const auto fastest = std::ranges::min_element(
          search, {}, [](const PastTrial& each) { return each.trial.ms.value_or(INFINITY); });
      if (std::exchange(fastest->trial.ms, std::nullopt)) leaders.push_back(fastest->variant);
    }
  }
  return leaders;
}

}  // namespace

std::vector<Variant> WarmStart::variants() const {
  std::vector<Variant> all = winners;
  append(all, transformed(own, &PastTrial::variant));
  for (const auto& search : related) append(all, transformed(search, &PastTrial::variant));
  return all;
}

WarmStart load_warm_start(const ProblemRun& problem_run) {
  WarmStart past{.problem_key = problem_run.key.key, .winners = nearest_winners(problem_run)};
  // A search with other attributes may share no variant with this one, so it comes last.
  std::multimap<std::pair<bool, double>, db::Problem> problems;
  for (db::Problem& problem : db::problems(problem_run.run.database, problem_run.key.operation)) {
    const std::optional<double> away = distance(problem_run, problem);
    if (!away) continue;
    const std::pair rank(problem.attributes != problem_run.key.attributes, *away);
    problems.emplace(rank, std::move(problem));
  }
  std::for_each_n(problems.begin(), std::min(problems.size(), nearby_problems),
                  [&](const auto& entry) { add_searches(problem_run, entry.second, past); });
  if (problem_run.run.campaign.portfolio) append(past.winners, leaders_of(past.related));
  return past;
}

SearchPrior prior_from(const WarmStart& past, const SearchSpace& space) {
  SearchPrior prior;
  for (const Variant& winner : past.winners) {
    const std::optional<std::size_t> point = space.find(winner);
    if (point && std::ranges::count(prior.hints, *point) == 0) prior.hints.push_back(*point);
  }
  for (const std::vector<PastTrial>& search : past.related) {
    std::map<std::size_t, std::optional<double>> latest;
    for (const PastTrial& each : search) {
      if (const auto point = space.find(each.variant)) latest[*point] = each.trial.ms;
    }
    const auto passed = [](const auto& entry) { return entry.second.has_value(); };
    if (std::cmp_less(std::ranges::count_if(latest, passed), least_history)) continue;
    for (const auto& [point, ms] : latest) prior.history.push_back({point, ms});
    if (search[0].trial.problem.key == past.problem_key) {
      prior.hints.resize(std::min(prior.hints.size(), hints_beside_own_history));
    }
    break;
  }
  return prior;
}

}  // namespace tilesmith
