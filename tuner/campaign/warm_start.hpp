// What the database knows that bears on a problem's search.
#pragma once

#include <vector>

#include "tuner/campaign/problem_run.hpp"
#include "tuner/search/strategy.hpp"

namespace tilesmith {

struct PastTrial {
  Variant variant;
  db::Trial trial;
  bool is_timed_alike = false;  // On this kind of card, and in this timing mode.
};

// Only variants that the campaign's families still have, though they may not be valid here.
struct WarmStart {
  std::string problem_key;
  std::vector<PastTrial> own;    // These count: same problem, conditions and source.
  std::vector<Variant> winners;  // Of any problem, card or source; the nearest problem's first.
  std::vector<std::vector<PastTrial>> related;  // Other searches, the most alike first.

  std::vector<Variant> variants() const;
};

WarmStart load_warm_start(const ProblemRun& problem_run);

// The winners as hints, and as history the first related search that says enough about `space`.
SearchPrior prior_from(const WarmStart& past, const SearchSpace& space);

}  // namespace tilesmith
