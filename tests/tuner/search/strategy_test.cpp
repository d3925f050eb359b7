// What every strategy promises, and the orders of the two that ignore results.
#include "tuner/search/strategy.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "tests/tuner/search/generated_space.hpp"

namespace tilesmith::test {
namespace {

RecordedSpace small_space() { return generated_space({{5, 300, 1}, {3, 20, 2}, {4, 60, 40}}, 1); }

void check_covers_once(const std::string& name, const RecordedSpace& recorded) {
  const auto strategy = make_strategy(name, recorded.space, {});
  std::vector<std::size_t> tried = drive(*strategy, recorded, recorded.ms.size() + 50);
  std::ranges::sort(tried);
  CHECK(tried == listed_order(recorded.space));
  CHECK(strategy->propose(4).empty());
}

TEST_CASE("every strategy tries each point once") {
  RecordedSpace recorded = small_space();
  SUBCASE("of several families") {}
  SUBCASE("when all fail") { std::ranges::fill(recorded.ms, std::nullopt); }
  SUBCASE("when all tie") { std::ranges::fill(recorded.ms, 1.0); }
  SUBCASE("when all take no time") { std::ranges::fill(recorded.ms, 0.0); }
  SUBCASE("when a family has none") { recorded = generated_space({{3, 0}, {3, 30}}, 1); }
  SUBCASE("when there are no parameters") { recorded = {"", {{{}}, {{0, {}}}}, {1.0}}; }
  for (const std::string& name : strategy_names()) {
    CAPTURE(name);
    check_covers_once(name, recorded);
  }
}

TEST_CASE("every strategy goes on proposing while results are awaited") {
  const RecordedSpace recorded = small_space();
  for (const std::string& name : strategy_names()) {
    CAPTURE(name);
    const auto strategy = make_strategy(name, recorded.space, {});
    drive(*strategy, recorded, 30);
    CHECK(strategy->propose(0).empty());
    const std::vector<std::size_t> rest = strategy->propose(1000);
    CHECK(rest.size() == recorded.ms.size() - 30);
    CHECK(std::set(rest.begin(), rest.end()).size() == rest.size());
  }
}

TEST_CASE("no strategy proposes what a resumed search already knows") {
  const RecordedSpace recorded = small_space();
  for (const std::string& name : strategy_names()) {
    CAPTURE(name);
    const auto strategy = make_strategy(name, recorded.space, {.hints = {0, 1, 2}});
    for (std::size_t point = 0; point < recorded.ms.size(); point += 2) {
      strategy->observe(point, recorded.ms[point]);
    }
    const std::vector<std::size_t> tried = drive(*strategy, recorded, recorded.ms.size());
    CHECK(tried.size() == recorded.ms.size() / 2);
    CHECK(std::ranges::all_of(tried, [](std::size_t point) { return point % 2 == 1; }));
  }
}

TEST_CASE("the seed decides a search") {
  const RecordedSpace recorded = small_space();
  const auto search = [&](const std::string& name, std::uint64_t seed) {
    return drive(*make_strategy(name, recorded.space, {seed}), recorded, 60);
  };
  for (const std::string& name : strategy_names()) {
    CAPTURE(name);
    CHECK(search(name, 1) == search(name, 1));
    CHECK((search(name, 1) == search(name, 2)) == (name == "exhaustive"));
  }
}

TEST_CASE("exhaustive search keeps the listed order") {
  const RecordedSpace recorded = small_space();
  CHECK(make_strategy("exhaustive", recorded.space, {})->propose(3) ==
        std::vector<std::size_t>{0, 1, 2});
}

TEST_CASE("random search lets families take turns") {
  const RecordedSpace recorded = small_space();
  std::vector<int> shares(3);
  for (const std::size_t point : make_strategy("random", recorded.space, {})->propose(30)) {
    ++shares[recorded.space.points[point].family];
  }
  CHECK(shares == std::vector{10, 10, 10});
}

TEST_CASE("guided is the default strategy, and an unknown one is refused") {
  CHECK(strategy_names()[0] == "guided");
  CHECK_THROWS_WITH_AS(make_strategy("guide", small_space().space, {}),
                       "unknown strategy 'guide'; did you mean 'guided'?", InputError);
}

}  // namespace
}  // namespace tilesmith::test
