#include "tuner/search/cost_model.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace tilesmith {
namespace {

TEST_CASE("a cost model recovers the weights of its terms") {
  const Weights truth{0.002, 1e-4, 3e-9, 5e-7};
  std::vector<std::array<float, 4>> terms;
  for (const float waves : {1, 4, 30}) {
    for (const float flops : {1e5, 1e7, 1e9}) {
      for (const float bytes : {1e3, 1e5, 1e7}) terms.push_back({1, waves, flops, bytes});
    }
  }
  std::vector<TimedTerms> times;
  for (const auto& each : terms) times.push_back({each, weighted_cost(truth, each)});
  CHECK(times[0].ms == doctest::Approx(0.0029));
  times[5].ms *= 3;  // A disturbed sample.

  const Weights fitted = fit_weights(times, even_weights(times), 1e-4);
  for (const auto& each : terms)
    CHECK(std::abs(weighted_cost(fitted, each) / weighted_cost(truth, each) - 1) < 0.05);

  SUBCASE("and one time leaves the weights that it says nothing of") {
    const std::array<float, 4> tiny{1, 0, 0, 0};
    const Weights own = fit_weights({{tiny, 0.003}}, truth, 0.001);
    CHECK(own[0] / 0.003 == doctest::Approx(1).epsilon(0.01));
    CHECK(own[2] == truth[2]);
  }
}

TEST_CASE("a cover takes the variants whose costs choose well") {
  const Prospect declined{INFINITY};
  const Prospects variants{{10, {{1.2, 0.2}, {1.2, 0.2}, {1.2, 0.2}}},  // Middling everywhere.
                           {11, {{1, 0}, {3, 1}, declined}},
                           {12, {{3, 1}, {1, 0}, {1, 0}}},
                           {13, {{0.5, 0}, {0.5, 2}, {0.5, 0}}}};  // Chosen where it is slow.
  const auto sorted_cover = [&](std::size_t count) {
    std::vector<std::size_t> members = cover(variants, count);
    std::ranges::sort(members);
    return members;
  };
  CHECK(sorted_cover(1) == std::vector<std::size_t>{10});
  CHECK(sorted_cover(2) == std::vector<std::size_t>{11, 12});
  CHECK(sorted_cover(4) == std::vector<std::size_t>{11, 12});
}

}  // namespace
}  // namespace tilesmith
