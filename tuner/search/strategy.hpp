// Decides which variants to try next. A strategy sees a list of points and the times of those
// tried, and nothing of compilers, devices or databases.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tuner/search/cost_model.hpp"
#include "tuner/search/search_space.hpp"

namespace tilesmith {

struct Observation {
  std::size_t point = 0;
  std::optional<double> ms;  // None if the variant failed.
};

// A point's cost terms. Empty for each point of a family that lists none.
using TermsOf = std::function<std::vector<float>(std::size_t point)>;

// What is known before a search starts.
struct SearchPrior {
  std::uint64_t seed = 0;
  std::vector<std::size_t> hints;  // Points that won on nearby problems, the nearest first.

  // The results of one related search: on another card, on a nearby problem, or before the template
  // was edited. Only their order matters, and their points may be proposed again.
  std::vector<Observation> history;

  // If set, decides between points that promise about as much. It is asked often.
  std::function<bool(std::size_t point)> is_compiled;

  TermsOf terms_of;              // If set.
  std::vector<Weights> weights;  // Of those, by family, where other problems have taught any.
};

class Strategy {
 public:
  virtual ~Strategy() = default;

  // Up to `count` points that were neither proposed nor observed before; none only when the space
  // is used up. Earlier proposals may still be waiting for their results.
  virtual std::vector<std::size_t> propose(std::size_t count) = 0;

  // The same, of points that need no compiling and are worth a device that would otherwise idle.
  virtual std::vector<std::size_t> propose_compiled(std::size_t /*count*/) { return {}; }

  // A result, with no time if the variant failed. A resumed search is first told its earlier
  // results, which it never proposed.
  virtual void observe(std::size_t point, std::optional<double> ms) = 0;
};

// The default comes first.
std::vector<std::string> strategy_names();

// `space` must outlive the strategy.
std::unique_ptr<Strategy> make_strategy(const std::string& name, const SearchSpace& space,
                                        const SearchPrior& prior);

std::unique_ptr<Strategy> guided_strategy(const SearchSpace& space, const SearchPrior& prior);

// The orders of the strategies that ignore results. In the random one, families take turns, so that
// a large one does not crowd out a small one.
std::vector<std::size_t> listed_order(const SearchSpace& space);
std::vector<std::size_t> random_order(const SearchSpace& space, std::uint64_t seed);

}  // namespace tilesmith
