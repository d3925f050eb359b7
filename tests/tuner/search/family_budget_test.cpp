#include "tuner/search/family_budget.hpp"

#include <doctest/doctest.h>

#include <vector>

namespace tilesmith {
namespace {

// How many of `trials` each family gets, if none improves.
std::vector<std::size_t> shares(std::vector<FamilyProgress> families, int trials) {
  std::vector<std::size_t> result(families.size());
  for (int trial = 0; trial < trials; ++trial) {
    const std::optional<std::size_t> next = next_family(families);
    if (!next) break;
    ++result[*next];
    ++families[*next].tried;
    --families[*next].untried;
  }
  return result;
}

TEST_CASE("a family's share follows its speed, not its size") {
  const auto got = shares({{0, 500, 1.0}, {0, 9000, 1.1}, {0, 9000, 2.0}, {0, 15000, 50.0}}, 200);
  CHECK(got[0] > got[1]);
  CHECK(got[1] > 2 * got[2]);
  CHECK(got[2] >= 10);
  CHECK(got[3] >= 3);
  CHECK(got[3] <= 6);
}

TEST_CASE("a family that only fails gets more than its opening trials, but few") {
  const auto got = shares({{0, 500, 1.0}, {0, 500, std::nullopt}}, 200);
  CHECK(got[1] > 5);
  CHECK(got[1] < 40);
}

TEST_CASE("a hopeless family is finished once the others are") {
  CHECK(shares({{0, 10, 1.0}, {0, 500, 1e6}}, 1000) == std::vector<std::size_t>{10, 500});
}

}  // namespace
}  // namespace tilesmith
