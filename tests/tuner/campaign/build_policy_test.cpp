#include "tuner/campaign/build_policy.hpp"

#include <doctest/doctest.h>

namespace tilesmith {
namespace {

TEST_CASE("batches are small at first, and never overdraw a budget of trials") {
  CHECK(batch_size({.trials = 15}) == 4);
  CHECK(batch_size({.trials = 16}) == 8);
  CHECK(batch_size({.pending = 2, .trials = 95, .trial_budget = 100}) == 3);
  CHECK(batch_size({.pending = 5, .trials = 95, .trial_budget = 100}) == 0);
  CHECK(batch_size({.trials = 120, .trial_budget = 100}) == 0);
}

TEST_CASE("however many compilers there are, a guided search keeps most of its budget unproposed") {
  const auto proposed_blind = [](std::int64_t budget, bool is_guided) {
    BuildPipeline pipeline{.compilers = 256, .trial_budget = budget, .is_guided = is_guided};
    while (is_batch_due(pipeline) && batch_size(pipeline) > 0) {
      pipeline.pending += batch_size(pipeline);
    }
    return pipeline.pending;
  };
  CHECK(proposed_blind(200, true) == 25);
  CHECK(proposed_blind(20, true) == 8);
  CHECK(proposed_blind(200, false) == 200);
}

TEST_CASE("a batch waits while the compilers are behind, or the device has enough to do") {
  CHECK(is_batch_due({.compilers = 4, .backlog = 4}));
  CHECK_FALSE(is_batch_due({.compilers = 4, .backlog = 5}));
  CHECK(is_batch_due({.compilers = 4, .pending = 4, .ready = 4, .trials = 50}));
  CHECK_FALSE(is_batch_due({.compilers = 4, .pending = 5, .ready = 5, .trials = 50}));
  // The first results are worth waiting for.
  CHECK_FALSE(is_batch_due({.compilers = 4, .pending = 1, .ready = 1, .trials = 1}));
}

TEST_CASE("a search runs further ahead when time is counted, and furthest when it learns nothing") {
  const auto most_pending = [](BuildPipeline pipeline) {
    while (is_batch_due(pipeline)) ++pipeline.pending;
    return pipeline.pending - 1;
  };
  CHECK(most_pending({.compilers = 4, .is_guided = true}) == 4);
  CHECK(most_pending({.compilers = 4, .has_time_budget = true, .is_guided = true}) == 8);
  CHECK(most_pending({.compilers = 4}) == 128);
}

}  // namespace
}  // namespace tilesmith
