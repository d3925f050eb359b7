// Times candidates on problems other than their own, wherever their costs say that they might win.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "generator/space/space.hpp"
#include "support/lists.hpp"
#include "tuner/campaign/binaries.hpp"
#include "tuner/campaign/portfolio.hpp"
#include "tuner/measure/race.hpp"
#include "tuner/search/search_space.hpp"

namespace tilesmith {
namespace {

constexpr double size_reach = 2.5;  // From a campaign's size to a drawn one.
constexpr Integer largest_unit = 64;
constexpr int most_draws = 200;  // With no new problem among so many, none is left.

// How many are timed on a problem, and the noise in their costs that gives others a chance.
struct Shortlist {
  std::size_t count = 0;
  double noise = 0;
};
constexpr Shortlist of_members{6, 0};
constexpr Shortlist of_candidates{18, 0.06};
constexpr Shortlist of_neighbours{4, 0.02};

constexpr Batch cross_sample{0.15, 16};
constexpr double enough_ms = 25;  // Of first samples on one problem. The members get theirs anyway.
constexpr double near_best = 1.1;       // Within this of the best, a variant gets two more samples.
constexpr std::size_t most_faults = 2;  // With no pass beside them, the problem is to blame.
constexpr double growth_between_fits = 1.25;

bool is_fault(const Measurement& measurement) {
  return !measurement.ok() && measurement.verdict.outcome != Outcome::launch_refused &&
         measurement.verdict.outcome != Outcome::compile_error;
}

// The variants that have had their turn on one problem.
struct Entrants {
  std::size_t column = 0;
  std::map<std::size_t, Measurement> results;  // By row.

  // Of those that passed.
  std::vector<std::size_t> fastest_first() const {
    std::vector<std::size_t> rows = keys_of(results);
    std::erase_if(rows, [&](std::size_t row) { return !results.at(row).ok(); });
    std::ranges::sort(rows, {}, [&](std::size_t row) { return ms(row); });
    return rows;
  }

  double ms(std::size_t row) const { return results.at(row).time().median; }

  bool takes_more() const {
    double spent_ms = 0;
    std::size_t faults = 0;
    for (const auto& [row, result] : results) {
      spent_ms += result.ok() ? ms(row) : 0;
      faults += is_fault(result) ? 1 : 0;
    }
    if (spent_ms == 0) return faults < most_faults;
    return spent_ms < enough_ms || results.size() < of_members.count;
  }
};

class CrossTiming {
 public:
  CrossTiming(const Run& run, TimeTable& table) : run_(run), table_(table) {}

  void run(const std::vector<Scope>& problems, Seconds budget) {
    const Seconds end = now() + budget - table_.crossing_time;
    if (end <= now()) return;
    for (const std::size_t row : table_.candidates) start(row, *table_.rows[row].home);
    std::vector<std::size_t> waiting =
        transformed(problems, [&](const Scope& each) { return table_.column_of(each); });
    std::erase_if(waiting, [&](std::size_t column) { return table_.columns[column].is_crossed; });
    std::ranges::shuffle(waiting, random_);
    double crossed = std::ranges::count(table_.columns, true, &TimeTable::Column::is_crossed);
    for (double next_fit = 0; now() < end; ++crossed) {
      for (int draws = 0; waiting.empty(); ++draws) {
        if (draws == most_draws) return;
        const std::optional<Scope> drawn = draw_problem(operation_, problems, random_);
        const std::size_t known = table_.columns.size();
        if (drawn && table_.column_of(*drawn) == known) waiting.push_back(known);
      }
      run_.progress.left = end - now();
      if (crossed >= next_fit) {
        session_.breakdown.charge(Activity::choosing, [&] { members_ = table_.choose_members(); });
        next_fit = 4 + growth_between_fits * crossed;
      }
      time_problem(waiting.back());
      waiting.pop_back();
    }
  }

 private:
  struct Kernel {
    Runnable runnable;
    Verdict verdict;  // Of its build.
    db::Resources resources;
  };

  Seconds now() const { return session_.breakdown.elapsed(); }

  Build start(std::size_t row, std::size_t column) const {
    const TimeTable::Row& own = table_.rows[row];
    return start_build(session_.compilers, instantiate(own.variant.family->program, own.values,
                                                       table_.columns[column].context));
  }

  // A candidate has one binary and one plan for all problems, as it would in a header.
  const Kernel& kernel(std::size_t row, std::size_t column) {
    if (const auto found = kernels_.find(row); found != kernels_.end()) return found->second;
    const std::size_t home = table_.rows[row].home.value_or(column);
    const Build build = start(row, home);
    session_.wait_for(build.compilation);
    Built built = inspect(build, table_.columns[home].context);
    return kernels_[row] = {{.executable = std::move(built.executable)},
                            {built.outcome, built.reason},
                            built.resources};
  }

  // The cheapest of `items` that `is_wanted`, which is asked no more often than it must be.
  template <class Item, class Cost, class Wanted>
  std::vector<Item> shortlist(const std::vector<Item>& items, const Shortlist& kind,
                              const Cost& cost, const Wanted& is_wanted) {
    std::multimap<double, Item> ranked;
    for (const Item& item : items) {
      const double ms = cost(item) * std::exp(kind.noise * std::normal_distribution()(random_));
      if (std::isfinite(ms)) ranked.emplace(ms, item);
    }
    std::vector<Item> chosen;
    for (const auto& [ms, item] : ranked) {
      if (chosen.size() < kind.count && is_wanted(item)) chosen.push_back(item);
    }
    return chosen;
  }

  // Variants much like the fastest that need no compiling, such as its binary with another split.
  std::vector<std::size_t> neighbours(const Entrants& entrants) {
    const Variant leader = table_.rows[entrants.fastest_first()[0]].variant;
    const BuildContext& context = table_.columns[entrants.column].context;
    std::set<Configuration> near;
    for (const Variant& each : surroundings({leader}, random_())) near.insert(each.config);
    Binaries binaries(session_.compilers, context);
    const auto row_of = [&](const Configuration& config) {
      return table_.row_of({leader.family, config});
    };
    const auto cost = [&](const Configuration& config) {
      return table_.cost({leader.family, config}, entrants.column);
    };
    const auto is_wanted = [&](const Configuration& config) {
      const std::size_t row = row_of(config);
      return !entrants.results.contains(row) && !table_.rows[row].failed &&
             binaries.is_compiled({leader.family, config});
    };
    const std::vector<Configuration> valid =
        valid_among({near.begin(), near.end()}, *leader.family, context, run_.campaign.pinned);
    return transformed(shortlist(valid, of_neighbours, cost, is_wanted), row_of);
  }

  void measure(Entrants& entrants) {
    const std::size_t column = entrants.column;
    const auto cost = [&](std::size_t row) { return table_.cost(row, column); };
    const auto is_new = [&](std::size_t row) { return !entrants.results.contains(row); };
    const double least_ms = std::ranges::min(transformed(table_.candidates, cost));
    if (std::isinf(least_ms)) return;
    TestCase test = problem_cases(operation_, table_.columns[column].context.problem, random_())[0];
    test.demand = operation_.is_builtin ? Demand::none : Demand::complete;
    test.time_limit = 60;
    const CheckSuite suite(session_, session_.stage(operation_, {test}));
    const Integer calls = calls_in(cross_sample, least_ms);
    const Seconds limit = TimeBounds{least_ms, 0, session_.settings.timeout}.limit();
    const Turn turn = session_.take_turn();
    const auto try_out = [&](const std::vector<std::size_t>& rows) {
      for (const std::size_t row : rows) {
        if (!entrants.takes_more()) return;
        const Kernel& own = kernel(row, column);
        Verdict verdict =
            own.verdict.ok() ? suite.sample(own.runnable, calls, true, limit) : own.verdict;
        entrants.results[row].add(std::move(verdict));
      }
    };
    try_out(shortlist(members_, of_members, cost, is_new));
    try_out(shortlist(table_.candidates, of_candidates, cost, is_new));
    if (entrants.fastest_first().empty()) return;
    if (entrants.takes_more()) try_out(neighbours(entrants));
    refine(entrants, suite, calls, limit);
  }

  // More samples of those near the best. A penalty for their times back to back may bring others
  // near it, which must then face the same.
  void refine(Entrants& entrants, const CheckSuite& suite, Integer calls, Seconds limit) {
    std::set<std::size_t> refined;
    while (true) {
      std::vector<std::size_t> rows = entrants.fastest_first();
      const double slowest_ms = rows.empty() ? 0 : near_best * entrants.ms(rows[0]);
      std::erase_if(rows, [&](std::size_t row) {
        return entrants.ms(row) > slowest_ms || refined.contains(row);
      });
      if (rows.empty()) return;
      refined.insert(rows.begin(), rows.end());
      const Sampler sample = [&](std::size_t index) {
        return suite.sample(kernels_.at(rows[index]).runnable, calls, false, limit);
      };
      std::vector<Measurement> again = take_turns(rows.size(), sample, {2, 2});
      for (std::size_t i = 0; i < rows.size(); ++i) {
        Measurement& result = entrants.results[rows[i]];
        append(again[i].samples, result.samples);
        result = suite.for_ranking(again[i], kernels_.at(rows[i]).runnable, calls, limit);
      }
    }
  }

  void time_problem(std::size_t column) {
    const Scope& problem = table_.columns[column].context.problem;
    const db::Problem key{operation_.name(), problem_key(operation_.signature, problem),
                          attribute_key(operation_.signature, problem)};
    Entrants entrants{column};
    const auto leave_out = [&](const std::exception& error) {
      run_.reporter.note(fmt::format("{}: left out: {}", key.key, error.what()));
    };
    try {
      measure(entrants);
    } catch (const WorkerLost&) {
      throw;
    } catch (const JobError& error) {
      leave_out(error);
    } catch (const InputError& error) {  // The reference does not compile at these sizes.
      leave_out(error);
    }
    store(entrants, key);
  }

  void store(const Entrants& entrants, const db::Problem& key) {
    if (entrants.results.empty()) return;
    const Seconds time = now();
    const Seconds each = (time - std::exchange(last_stored_, time)) / entrants.results.size();
    const bool can_be_passed = !entrants.fastest_first().empty();
    for (const auto& [row, result] : entrants.results) {
      const Variant& variant = table_.rows[row].variant;
      db::Trial trial{{},
                      key,
                      variant.family->hash,
                      variant.family->name,
                      variant.parameters(),
                      db::Stage::cross,
                      result.verdict.outcome,
                      result.verdict.reason,
                      each.count(),
                      kernels_.at(row).resources};
      if (result.ok()) static_cast<db::Cost&>(trial) = {entrants.ms(row), result.samples};
      table_.add(row, entrants.column, trial);
      table_.rows[row].failed |= can_be_passed && is_fault(result);
      if (!is_postponed(trial)) run_.store.add_trial(std::move(trial));
      ++run_.progress.trials;
      run_.progress.failures += is_fault(result) ? 1 : 0;
    }
    table_.promote(entrants.column, 1);
    std::erase_if(kernels_, [&](const auto& entry) { return !table_.rows[entry.first].home; });
  }

  const Run& run_;
  TimeTable& table_;
  DeviceSession& session_ = run_.session;
  const Operation& operation_ = *run_.campaign.operation;
  std::mt19937_64 random_{session_.settings.seed + table_.columns.size()};
  Seconds last_stored_ = now();
  std::vector<std::size_t> members_;
  std::map<std::size_t, Kernel> kernels_;  // By row.
};

// Uniform in its logarithm. Alignment decides which kernels suit a size, so it has the factors of 2
// of `aligned_like`.
Integer draw_size(Integer near, Integer aligned_like, const std::vector<double>& sizes,
                  std::mt19937_64& random) {
  if (near <= 0 || aligned_like <= 0) return near;
  const auto [least, most] = std::ranges::minmax(sizes);
  std::uniform_real_distribution logarithm(std::log(std::max(least, near / size_reach)),
                                           std::log(std::min(most, near * size_reach)));
  const Integer unit =
      std::min({aligned_like & -aligned_like, largest_unit, Integer{1} << std::ilogb(near)});
  const double units = std::round(std::exp(logarithm(random)) / unit);
  return unit *
         static_cast<Integer>(std::clamp(units, std::ceil(least / unit), std::floor(most / unit)));
}

}  // namespace

void cross_time(const Run& run, const std::vector<Scope>& problems, Seconds budget,
                TimeTable& table) {
  CrossTiming(run, table).run(problems, budget);
}

std::optional<Scope> draw_problem(const Operation& operation, const std::vector<Scope>& problems,
                                  std::mt19937_64& random) try {
  const Signature& signature = operation.signature;
  const Scope& near = problems[random() % problems.size()];
  const Scope& aligned_like = problems[random() % problems.size()];
  // A key leaves out the arguments that follow the sizes by default.
  std::vector<Setting> settings = split_key(problem_key(signature, near));
  for (Setting& each : settings) {
    const auto field = std::ranges::find(signature.fields, each.name, &runtime::Field::name);
    if (field->role != Role::size) continue;
    const std::vector<double> sizes =
        transformed(problems, [&](const Scope& other) { return as_real(other.at(each.name)); });
    each.text = std::to_string(draw_size(as_integer(near.at(each.name)),
                                         as_integer(aligned_like.at(each.name)), sizes, random));
  }
  const Scope problem = read_problem(signature, settings, {});
  const auto flops = [&](const Scope& each) { return operation.flops.real(each); };
  const bool fits = flops(problem) <= std::ranges::max(transformed(problems, flops)) &&
                    has_answer(operation, problem_cases(operation, problem, 0)[0], near);
  return fits ? std::optional(problem) : std::nullopt;
} catch (const InputError&) {
  return std::nullopt;  // The operation does not take these sizes together.
}

}  // namespace tilesmith
