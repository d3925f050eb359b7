// The bounds on quality leave room for another compiler or library to take other paths.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "tests/tuner/search/generated_space.hpp"
#include "tuner/search/floor_watch.hpp"
#include "tuner/search/replay.hpp"

namespace tilesmith::test {
namespace {

constexpr std::uint64_t seeds = 12;

std::vector<std::size_t> search(const RecordedSpace& recorded, const SearchPrior& prior,
                                std::size_t trials, const std::string& name = "guided") {
  return drive(*make_strategy(name, recorded.space, prior), recorded, trials);
}

std::ptrdiff_t share(const RecordedSpace& recorded, const std::vector<std::size_t>& points,
                     std::size_t family) {
  return std::ranges::count(points, family,
                            [&](std::size_t point) { return recorded.space.points[point].family; });
}

TEST_CASE("guided search comes near the optimum of several families") {
  double guided = 0;
  double random = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const auto recorded = generated_space({{6, 4000, 30}, {6, 6000, 1}, {5, 2000, 2}}, seed);
    guided += score(recorded, search(recorded, {seed}, 120)) / seeds;
    random += score(recorded, search(recorded, {seed}, 120, "random")) / seeds;
  }
  CHECK(guided > 0.92);
  CHECK(random < 0.8);
}

TEST_CASE("guided search finds a small fast family and soon leaves a large hopeless one") {
  double found = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const auto recorded = generated_space({{7, 15000, 50}, {5, 2000, 1.5}, {3, 100, 1}}, seed);
    const std::vector<std::size_t> tried = search(recorded, {seed}, 60);
    found += score(recorded, tried) / seeds;
    CHECK(share(recorded, tried, 0) >= 3);
    CHECK(share(recorded, tried, 0) <= 8);
  }
  CHECK(found > 0.95);
}

// Tiles of many sizes cover a matrix in waves, so that a variant's neighbours say little about it.
// The times follow the terms, with weights that the search is not told, and some roughness.
struct TiledSpace {
  RecordedSpace recorded{"", {{{{"rows", {}}, {"columns", {}}}}}};
  std::vector<std::vector<float>> terms;

  explicit TiledSpace(int size) {
    constexpr int sizes = 64;
    for (Parameter& parameter : recorded.space.families[0]) {
      for (Integer i = 1; i <= sizes; ++i) parameter.values.emplace_back(4 * i);
    }
    for (int i = 0; i < sizes * sizes; ++i) {
      Configuration config(2);
      config[0] = i / sizes;
      config[1] = i % sizes;
      const int rows = 4 + i / sizes * 4;
      const int columns = 4 + i % sizes * 4;
      const int tiles = (size + rows - 1) / rows * ((3 * size + columns - 1) / columns);
      const auto waves = std::ceil(static_cast<float>(tiles) / 132);
      const std::vector<float>& own = terms.emplace_back(std::vector{
          1.0F, waves, waves * static_cast<float>(rows + columns), static_cast<float>(tiles)});
      recorded.space.points.push_back({0, config});
      recorded.ms.emplace_back((20 + 10 * own[1] + own[2]) * (1 + 0.002 * (i * 37 % 11)));
    }
  }
};

TEST_CASE("cost terms lead guided search to the optimum within a few trials") {
  double with_terms = 0;
  double without = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const TiledSpace tiled(300 + 50 * static_cast<int>(seed));
    const SearchPrior prior{.seed = seed,
                            .terms_of = [&](std::size_t point) { return tiled.terms[point]; }};
    with_terms += score(tiled.recorded, search(tiled.recorded, prior, 40)) / seeds;
    without += score(tiled.recorded, search(tiled.recorded, {seed}, 40)) / seeds;
  }
  CHECK(with_terms > 0.985);
  CHECK(without < with_terms - 0.02);
}

// Sixty terms tell every point from every other, and always find one more that looks cheap.
TEST_CASE("cost terms that say nothing leave guided search half of its trials") {
  double found = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const auto recorded = generated_space({{6, 6000}}, seed);
    const auto terms_of = [](std::size_t point) {
      std::vector terms{1.0F};
      std::mt19937 random(point);
      while (terms.size() < 60) terms.push_back(static_cast<float>(random() % 2));
      return terms;
    };
    found += score(recorded, search(recorded, {.seed = seed, .terms_of = terms_of}, 160)) / seeds;
  }
  CHECK(found > 0.92);
}

TEST_CASE("guided search starts well from another card's history") {
  double cold = 0;
  double warm = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const auto here = generated_space({{6, 5000}}, seed, 0);
    const auto there = generated_space({{6, 5000}}, seed, 1);
    const SearchPrior prior{.seed = seed, .history = replay(there, {"guided", 100}, {seed}).trials};
    cold += score(here, search(here, {seed}, 10)) / seeds;
    warm += score(here, search(here, prior, 10)) / seeds;
  }
  CHECK(warm > 0.8);
  CHECK(cold < 0.7);
}

TEST_CASE("guided search recovers from a history that is the reverse of the truth") {
  double found = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const auto recorded = generated_space({{5, 3000}}, seed);
    SearchPrior prior{seed};
    for (std::size_t point = 0; point < recorded.ms.size(); point += 30) {
      prior.history.push_back({point, 1 / recorded.ms[point].value_or(1000)});
    }
    found += score(recorded, search(recorded, prior, 100)) / seeds;
  }
  CHECK(found > 0.92);
}

TEST_CASE("guided search tries the first hints first, once each") {
  const auto recorded = generated_space({{5, 300, 1}, {3, 50, 2}}, 1);
  const auto strategy = make_strategy("guided", recorded.space, {.hints = {7, 320, 7, 9, 11, 5}});
  strategy->observe(9, 1.0);
  CHECK(strategy->propose(2) == std::vector<std::size_t>{7, 320});
  CHECK(strategy->propose(2) == std::vector<std::size_t>{11, 5});
}

TEST_CASE("guided search leans towards compiled variants") {
  const auto is_compiled = [](std::size_t point) { return point % 3 == 0; };
  std::ptrdiff_t uninformed = 0;
  std::ptrdiff_t informed = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const auto recorded = generated_space({{6, 5000}}, seed);
    uninformed += std::ranges::count_if(search(recorded, {seed}, 60), is_compiled);
    informed += std::ranges::count_if(
        search(recorded, {.seed = seed, .is_compiled = is_compiled}, 60), is_compiled);
  }
  CHECK(informed > uninformed * 11 / 10);
}

TEST_CASE("an idle device is offered new compiled variants of the leading family") {
  const auto recorded = generated_space({{5, 2000, 50}, {5, 2000, 1}}, 0);
  const auto is_compiled = [](std::size_t point) { return point % 3 == 0; };
  const auto strategy = make_strategy("guided", recorded.space, {.is_compiled = is_compiled});
  CHECK(strategy->propose_compiled(4).empty());
  std::vector<std::size_t> points = drive(*strategy, recorded, 32);
  const std::vector<std::size_t> spares = strategy->propose_compiled(4);
  CHECK(share(recorded, spares, 1) == 4);
  CHECK(std::ranges::all_of(spares, is_compiled));
  for (const auto& more : {spares, strategy->propose(32)}) {
    points.insert(points.end(), more.begin(), more.end());
  }
  std::ranges::sort(points);
  CHECK(std::ranges::adjacent_find(points) == points.end());
}

TEST_CASE("a search stops early only at a floor that it has reason to trust") {
  const auto settles = [](double floor_ms, double best_ms, int trials_since) {
    FloorWatch watch(floor_ms);
    for (int i = 0; i < 200; ++i) watch.note(1.01 * best_ms);
    watch.note(best_ms);
    for (int i = 0; i < trials_since; ++i) watch.note(1.1 * best_ms);
    return watch.settled();
  };
  CHECK(settles(1, 1.01, 100));
  CHECK_FALSE(settles(1, 1.01, 99));
  CHECK_FALSE(settles(1, 1.03, 1000));
  CHECK_FALSE(settles(1, 0.9, 1000));
  CHECK_FALSE(settles(0.005, 0.005, 1000));
}

}  // namespace
}  // namespace tilesmith::test
