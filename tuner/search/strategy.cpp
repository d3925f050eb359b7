#include "tuner/search/strategy.hpp"

#include <algorithm>
#include <numeric>
#include <random>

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

std::vector<std::size_t> listed_order(const SearchSpace& space) {
  std::vector<std::size_t> order(space.points.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::vector<std::size_t> random_order(const SearchSpace& space, std::uint64_t seed) {
  std::vector<std::size_t> order = listed_order(space);
  std::ranges::shuffle(order, std::mt19937_64(seed));
  std::vector<std::size_t> drawn(space.families.size());
  std::vector<std::size_t> turn(order.size());
  for (const std::size_t point : order) turn[point] = drawn[space.points[point].family]++;
  std::ranges::stable_sort(order, {}, [&](std::size_t point) { return turn[point]; });
  return order;
}

std::vector<std::string> strategy_names() { return {"guided", "random", "exhaustive"}; }

std::unique_ptr<Strategy> make_strategy(const std::string& name, const SearchSpace& space,
                                        const SearchPrior& prior) {
  require_known({}, "strategy", name, strategy_names());
  if (name == "guided") return guided_strategy(space, prior);
  return std::make_unique<FixedOrder>(name == "random" ? random_order(space, prior.seed)
                                                       : listed_order(space));
}

}  // namespace tilesmith
