#include "tuner/search/strategy.hpp"

#include "tuner/search/fixed_order.hpp"
#include "tuner/search/guided.hpp"

namespace tilesmith {

std::vector<std::string> strategy_names() { return {"guided", "random", "exhaustive"}; }

std::unique_ptr<Strategy> make_strategy(const std::string& name, const SearchSpace& space,
                                        const SearchPrior& prior) {
  require_known({}, "strategy", name, strategy_names());
  if (name == "guided") return std::make_unique<Guided>(space, prior);
  return std::make_unique<FixedOrder>(name == "random" ? random_order(space, prior.seed)
                                                       : listed_order(space));
}

}  // namespace tilesmith
