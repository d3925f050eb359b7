// One problem of an invariant campaign. Variants with one fingerprint are a class.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "tuner/campaign/stages.hpp"
#include "tuner/measure/invariance_check.hpp"

namespace tilesmith {

// Its three stages each take the device to themselves, and throw JobError if it cannot do them.
class InvariantProblem {
 public:
  // Its winner is to serve the batches from `fewest` rows to its own.
  InvariantProblem(const Run& run, std::size_t index, Integer fewest);

  // Searches with half the budget, and sorts what passes into classes.
  void survey();

  // Adds other problems' variants to those, where their guards admit this one, and the nearest to
  // each that its own constraints allow.
  void borrow(const std::vector<Variant>& lent);

  // Searches one class with the rest of the budget, and races it. Returns whether a variant won.
  bool decide(std::uint64_t bits);

  // The fastest of each class.
  std::map<std::uint64_t, Screened> leaders() const;

  std::size_t index() const { return index_; }

 private:
  struct Entrant : Screened {
    std::optional<Fingerprint> fingerprint;
    bool is_borrowed = false;
  };

  ProblemRun begin(const char* stage) const;
  bool knows(const Variant& variant) const;
  Entrant classify(ProblemRun& problem_run, const Screened& screened, bool is_borrowed = false);
  std::optional<std::uint64_t> class_of(const Entrant& entrant) const;
  std::string audit(ProblemRun& problem_run, const Runnable& runnable, std::uint64_t bits,
                    double ms);
  void report(ProblemRun& problem_run, const db::Trial& won) const;

  const Run& run_;
  std::size_t index_;
  const Scope& problem_;
  Integer fewest_;
  InvarianceCheck check_;
  std::vector<Entrant> entrants_;
  bool is_served_throughout_ = false;  // Some variant of the survey takes the smallest batch too.
  BatchSweep sweep_;                   // The latest.
};

}  // namespace tilesmith
