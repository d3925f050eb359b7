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

// The case under Demand::whole_sums or sparse_sums, prepared. Nothing if its shape suggests no sums
// too long for a tolerance, or if the reference shows that it has none of that kind.
std::optional<Scenario> long_sum_check(DeviceSession& session, const Operation& operation,
                                       TestCase test, Demand demand);

class Coverage {
 public:
  // `reference_time` is what the problem's own references took, and `sums` the demand of its
  // check on long sums.
  Coverage(DeviceSession& session, const Operation& operation, const Scope& problem,
           Seconds reference_time, Demand sums);

  // Adds the guards to `plan`, which is the runnable's. `limit` is for a call like the problem.
  Verdict check(const Runnable& runnable, Node& plan, const CheckSuite& suite, Seconds limit);

 private:
  // A guessed call's checks, or why there can be none.
  struct Staged {
    std::vector<Scenario> scenarios;
    std::string why_unchecked;
  };

  std::vector<TestCase> cases_of(const Guess& guess) const;
  bool problem_meets(Demand demand, const TestCase& like);
  void set_demands(TestCase& test);
  const Staged& stage(std::vector<TestCase> cases);
  Verdict check_kind(const CallKind& kind, const Runnable& runnable, Node& plan,
                     const CheckSuite& suite, Seconds limit);
  void add_guards(const std::vector<Node>& conditions, const std::string& cause, Node& plan);

  DeviceSession& session_;
  const Operation& operation_;
  Scope problem_;
  TestCase tuned_;
  Seconds reference_time_;
  Demand sums_;
  std::vector<CallKind> kinds_;
  std::map<std::pair<Demand, std::size_t>, bool> met_;  // On the problem itself, by check.
  std::map<std::string, Staged> staged_;                // By the description of the first check.
  std::set<std::string> announced_;
};

}  // namespace tilesmith
