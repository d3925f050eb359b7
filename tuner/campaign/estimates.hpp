// What searches of some problems say about the times of variants on another, through the cost terms
// of their families.
#pragma once

#include <map>

#include "tuner/campaign/stages.hpp"
#include "tuner/search/cost_model.hpp"
#include "tuner/search/cost_terms.hpp"

namespace tilesmith {

class Estimates {
 public:
  explicit Estimates(const Operation& operation) : operation_(operation) {}

  // The times of one search.
  void learn(const BuildContext& context, const std::vector<Screened>& times);

  // Empty if the family lists none: the terms that it then gets say too little to guide a search.
  std::vector<float> terms(const Variant& variant, Scope& call);

  // Empty if too few of its variants were timed.
  Weights weights(const Family& family) const;

 private:
  struct Time {
    std::vector<float> terms;
    double ms = 0;
    double best_ms = 0;
  };

  const Operation& operation_;
  std::map<const Family*, CostTerms> terms_;
  std::multimap<const Family*, Time> times_;
};

}  // namespace tilesmith
