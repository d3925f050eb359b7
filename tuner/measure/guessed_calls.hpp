// The kinds of call that a header may be sent besides the tuned one, each with calls that could
// stand for it and the guards that keep a plan from it.
#pragma once

#include <optional>
#include <vector>

#include "generator/manifest/test_case.hpp"

namespace tilesmith {

struct Guess {
  Scope call;  // It may be illegal.
  Offsets offsets;
  // What a plan may still admit if this call passes after an earlier one could not be checked.
  // Without it, the call says nothing then.
  std::vector<Node> narrowed;
};

struct CallKind {
  std::vector<Guess> guesses;  // The most awkward first. One that is checked stands for the kind.
  std::vector<Node> excluded;  // What a plan may admit if none is.
  bool is_optional = false;    // Then that holds only if one was legal, and admitted.
  // Such a call may mean nothing, as when it takes an index out of range. A kernel that fails on it
  // is only kept from it.
  bool may_be_senseless = false;
  bool may_be_ill_conditioned = false;  // The same holds then for a near miss.
  bool seeks_dropped_terms = false;     // Only guesses whose sums are of a suitable length count.
  std::vector<Node> assumed;            // What is never guessed beyond, and so always guarded.
};

// In the order in which to check them, since earlier kinds' guards rule out later guesses.
std::vector<CallKind> call_kinds(const Operation& operation, const Scope& problem);

}  // namespace tilesmith
