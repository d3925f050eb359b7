#include "tuner/search/strategy.hpp"

#include "generator/space.hpp"
#include "tuner/search/fixed_order.hpp"
#include "tuner/search/guided.hpp"

namespace tilesmith {

SearchSpace search_space(const std::vector<const Family*>& families, const Situation& situation,
                         const Scope& pinned) {
  SearchSpace result;
  std::string reasons;
  for (const Family* family : families) {
    Space space = list_space(*family, situation, pinned);
    for (Choice& choice : space.choices) {
      result.points.push_back({result.families.size(), std::move(choice)});
    }
    result.families.push_back(family->parameters);
    reasons += "\n  " + family->name + ": " + space.why_empty;
  }
  if (result.points.empty()) throw JobError("no family has a variant for the problem" + reasons);
  return result;
}

std::vector<std::string> strategy_names() { return {"guided", "random", "exhaustive"}; }

std::unique_ptr<Strategy> make_strategy(const std::string& name, const SearchSpace& space,
                                        const Outlook& outlook) {
  require_known({}, "strategy", name, strategy_names());
  if (name == "guided") return std::make_unique<Guided>(space, outlook);
  return std::make_unique<FixedOrder>(name == "random" ? random_order(space, outlook.seed)
                                                       : listed_order(space));
}

}  // namespace tilesmith
