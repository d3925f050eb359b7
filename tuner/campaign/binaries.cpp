#include "tuner/campaign/binaries.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "generator/space/space.hpp"
#include "support/lists.hpp"
#include "tuner/campaign/estimates.hpp"
#include "tuner/search/search_space.hpp"

namespace tilesmith {
namespace {

constexpr double contending = 1.25;  // A family's best time over the leader's.
constexpr std::size_t most_looked_at = 256;

std::optional<BuildContext> next_use(const ProblemRun& problem_run, const Family& family) {
  const std::vector<Scope>& problems = problem_run.run.campaign.problems;
  const Scope device = facts(problem_run.context.target);
  bool is_later = false;
  for (const Scope& each : problems) {
    if (is_later && unmet_requirement(family, merged(each, device)) == nullptr) {
      return problem_run.run.session.context(problem_run.operation, each);
    }
    is_later = is_later || each == problem_run.context.problem;
  }
  return std::nullopt;
}

std::vector<Configuration> shuffled_space(const Campaign& campaign, const BuildContext& context,
                                          const Family& family) {
  std::vector<Configuration> configs = list_space(family, context, campaign.pinned).configs;
  std::ranges::shuffle(configs, std::mt19937_64(campaign.measure.seed));
  return configs;
}

// The cheapest first or, where there are no costs, those nearest to the best on the last problem.
std::vector<Configuration> likeliest_first(const std::vector<Configuration>& configs,
                                           const Variant& best, Estimates& estimates, Scope call) {
  const Weights weights = estimates.weights(*best.family);
  std::multimap<double, Configuration> ordered;
  for (const Configuration& config : configs) {
    const double key = weights.empty()
                           ? static_cast<double>(differing_parameters(config, best.config))
                           : weighted_cost(weights, estimates.terms({best.family, config}, call));
    if (std::isfinite(key)) ordered.emplace(key, config);
  }
  return transformed(ordered, &decltype(ordered)::value_type::second);
}

// Adds up to `each_job` sources for each compiler, from the first of `configs`.
void add_sources(const CompilePool& compilers, const BuildContext& context, const Family& family,
                 std::vector<Configuration> configs, std::size_t each_job,
                 std::vector<Source>& sources) {
  Binaries binaries(compilers, context);
  const std::size_t full = sources.size() + each_job * static_cast<std::size_t>(compilers.jobs());
  std::set<Configuration> seen;
  for (Configuration& config : configs) {
    if (sources.size() == full || seen.size() == most_looked_at) break;
    const Variant variant{&family, std::move(config)};
    if (!seen.insert(binaries.compiled_part(variant)).second) continue;
    if (!binaries.is_compiled(variant)) sources.push_back(variant.source(context));
  }
}

}  // namespace

std::vector<bool> parameters_in_source(const Family& family) {
  std::set<std::string> names;
  for (const auto& entry : compiled_in(family.program)) names.merge(names_in(entry.second.tree));
  return transformed(family.parameters,
                     [&](const auto& each) { return names.contains(each.name); });
}

Configuration Binaries::compiled_part(const Variant& variant) {
  const auto [entry, is_new] = is_in_source_.try_emplace(variant.family);
  if (is_new) entry->second = parameters_in_source(*variant.family);
  Configuration part = variant.config;
  for (std::size_t i = 0; i < part.size(); ++i) {
    if (!entry->second[i]) part[i] = 0;
  }
  return part;
}

bool Binaries::is_compiled(const Variant& variant) {
  Entry& entry = entries_[{variant.family, compiled_part(variant)}];
  if (entry.compiled) return true;
  if (entry.key.empty()) entry.key = compilers_.key_of(variant.source(context_));
  const int finished = compilers_.load().finished;
  if (std::exchange(entry.checked_after, finished) == finished) return false;
  return entry.compiled = compilers_.has_binary(entry.key);
}

void compile_at_start(const Campaign& campaign, CompilePool& compilers, const BuildContext& first) {
  if (campaign.strategy != "exhaustive" || campaign.budget.trials) return;
  std::vector<Source> sources;
  for (const Family* family : campaign.families) {
    add_sources(compilers, first, *family, shuffled_space(campaign, first, *family), 8, sources);
  }
  compilers.set_idle_work(std::move(sources));
}

void compile_ahead(const ProblemRun& problem_run, const std::vector<Screened>& fastest_first) {
  CompilePool& compilers = problem_run.run.session.compilers;
  Estimates estimates(problem_run.operation);
  const bool is_last = problem_run.context.problem == problem_run.run.campaign.problems.back();
  if (!is_last) estimates.learn(problem_run.context, fastest_first);
  std::vector<Source> sources;
  for (const Family* family : problem_run.run.campaign.families) {
    const auto best = std::ranges::find(fastest_first, family,
                                        [](const Screened& each) { return each.variant.family; });
    const bool has_time = best != fastest_first.end();
    if (has_time && best->ms > contending * fastest_first[0].ms) continue;
    try {
      const std::optional<BuildContext> context = next_use(problem_run, *family);
      if (!context) continue;
      auto configs = shuffled_space(problem_run.run.campaign, *context, *family);
      if (has_time) configs = likeliest_first(configs, best->variant, estimates, context->known());
      add_sources(compilers, *context, *family, std::move(configs), 1, sources);
    } catch (const InputError&) {
      // A mistake that only a later problem shows is reported in that problem's turn.
    }
  }
  compilers.set_idle_work(std::move(sources));
}

}  // namespace tilesmith
