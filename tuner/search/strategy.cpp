#include "tuner/search/strategy.hpp"

#include "tuner/search/fixed_order.hpp"

namespace tilesmith {
namespace {

class FixedOrder final : public Strategy {
 public:
  // `order` has every point once.
  explicit FixedOrder(std::vector<std::size_t> order)
      : order_(std::move(order)), observed_(order_.size()) {}

  std::vector<std::size_t> propose(std::size_t count) override {
    std::vector<std::size_t> points;
    for (; points.size() < count && next_ < order_.size(); ++next_) {
      if (!observed_[order_[next_]]) points.push_back(order_[next_]);
    }
    return points;
  }

  void observe(std::size_t point, std::optional<double> /*ms*/) override {
    observed_[point] = true;
  }

 private:
  std::vector<std::size_t> order_;
  std::vector<bool> observed_;
  std::size_t next_ = 0;
};

}  // namespace

std::vector<std::string> strategy_names() { return {"guided", "random", "exhaustive"}; }

std::unique_ptr<Strategy> make_strategy(const std::string& name, const SearchSpace& space,
                                        const SearchPrior& prior) {
  require_known({}, "strategy", name, strategy_names());
  if (name == "guided") return guided_strategy(space, prior);
  return std::make_unique<FixedOrder>(name == "random" ? random_order(space, prior.seed)
                                                       : listed_order(space));
}

}  // namespace tilesmith
