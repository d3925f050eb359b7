// Checks a runnable on one call of each kind that its plan admits, and finds the guards that keep
// it from the kinds that cannot be checked.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "tuner/measure/check_suite.hpp"
#include "tuner/measure/guessed_calls.hpp"

namespace tilesmith {

class Coverage {
 public:
  // `reference_time` is what the problem's own references took.
  Coverage(DeviceSession& session, const Operation& operation, const Scope& problem,
           Seconds reference_time, bool has_whole_sums);

  // Adds the guards to `plan`, which is the runnable's. `limit` is for a call like the problem.
  Verdict check(const Runnable& runnable, Node& plan, const CheckSuite& suite, Seconds limit);

 private:
  // A guessed call's checks, or why there can be none.
  struct Staged {
    std::vector<Scenario> scenarios;
    std::string why_unchecked;
  };

  std::vector<TestCase> cases_of(const Guess& guess) const;
  Demand demand_on(const TestCase& test);
  const Staged& stage(std::vector<TestCase> cases);
  Verdict check_kind(const CallKind& kind, const Runnable& runnable, Node& plan,
                     const CheckSuite& suite, Seconds limit);
  void add_guards(const std::vector<Node>& conditions, const std::string& cause, Node& plan);

  DeviceSession& session_;
  const Operation& operation_;
  Scope problem_;
  TestCase tuned_;
  Seconds reference_time_;
  bool has_whole_sums_;
  std::vector<CallKind> kinds_;
  std::map<std::size_t, bool> changes_throughout_;  // On the problem itself, by check.
  std::map<std::string, Staged> staged_;            // By the description of the first check.
  std::set<std::string> announced_;
};

}  // namespace tilesmith
