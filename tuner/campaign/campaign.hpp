// What to tune, and how hard: from a campaign file, or from a command line.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "generator/manifest/operation.hpp"
#include "tuner/measure/device_session.hpp"

namespace tilesmith {

// For each problem's search. Whichever runs out first ends it.
struct Budget {
  std::optional<Seconds> time;
  std::optional<Integer> trials;
};

struct Campaign {
  std::unique_ptr<Operation> operation;
  std::string operation_name;           // A built-in one's, or the path of its file.
  std::vector<const Family*> families;  // Those to search.
  std::vector<Scope> problems;
  Scope pinned;  // Parameters that take only one value.
  Budget budget;
  std::map<Scope, double> budget_factors;  // Of the problems that have one.
  std::string strategy;
  MeasureSettings measure;
  bool retry = false;  // Variants that failed in earlier runs are tried again.

  // The most members of a portfolio. With one, the problems only teach it, and get no winners.
  std::optional<Integer> portfolio;
  Seconds portfolio_budget{60};
  bool refit = false;  // No problem is searched, and stale trials teach the portfolio too.

  // Whether the variant is of one of its families, and has its pins.
  bool covers(const Variant& variant) const;

  std::string key(std::size_t problem) const {
    return problem_key(operation->signature, problems[problem]);
  }

  Budget budget_for(const Scope& problem) const {
    const auto factor = budget_factors.find(problem);
    if (!budget.time || factor == budget_factors.end()) return budget;
    return {*budget.time * factor->second, budget.trials};
  }

  // A problem has a winner for each timing mode and objective. Whether these are the campaign's.
  bool is_ranked_like(const db::Conditions& other) const {
    return other.timing == name(measure.timing) && other.objective == db::Conditions().objective;
  }
};

bool is_campaign_file(const std::string& target);

// `target` is a campaign file, or else an operation with `fields` for its problems and pins.
// `options` have the names of a campaign file's keys, and take precedence over them.
Campaign read_campaign(const std::string& target, const std::vector<std::string>& fields,
                       const std::vector<Setting>& options);

// The same, but a list of recorded calls gives a campaign for each of its operations.
std::vector<Campaign> read_campaigns(const std::string& target,
                                     const std::vector<std::string>& fields,
                                     const std::vector<Setting>& options);

// A recorded call has only its operation's name, which finds no file.
void require_builtin(const std::string& operation, const Location& where);

// One call's time on any recent card, in round figures. It need only put problems in proportion.
double rough_seconds(const Operation& operation, const Scope& problem);

// A campaign that can only be listed, with a T1 file's space. `pins` are NAME=VALUE.
Campaign read_t1_space(const std::string& path, const std::vector<std::string>& pins);

}  // namespace tilesmith
