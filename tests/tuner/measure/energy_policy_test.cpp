// Which variants get their energy measured, and which wins, on synthetic numbers.
#include "tuner/measure/energy_policy.hpp"

#include "tests/common/program.hpp"

namespace tilesmith::test {
namespace {

using Indices = std::vector<std::size_t>;

TEST_SUITE_BEGIN("energy");

TEST_CASE("the least energy leads, unless a faster variant takes hardly more") {
  CHECK(thriftiest_first({{1, 10}, {2, 8}, {3, 9}}, 1.01) == Indices{1, 2, 0});
  CHECK(thriftiest_first({{2, 10}, {1, 10.05}, {0.5, 10.12}}, 1.01) == Indices{1, 0, 2});
  CHECK(thriftiest_first({}, 1.01).empty());
}

TEST_CASE("a survey reaches a slow and thrifty kind before a hundred copies of the fastest") {
  std::vector<double> times;
  times.reserve(105);
  for (int i = 0; i < 100; ++i) times.push_back(1 + i / 1000.0);
  times.insert(times.end(), {1.9, 1.8, 1.7, 3, 9});
  const auto kind = [](std::size_t index) { return index < 100 ? 0 : index < 103 ? 1 : index; };
  const auto watts = [&](std::size_t index) { return kind(index) == 1 ? 250 : 600; };
  EnergySurvey survey(times,
                      [&](std::size_t a, std::size_t b) { return kind(a) == kind(b) ? 0.05 : 1; });
  Indices order;
  while (const auto index = survey.next()) {
    order.push_back(*index);
    survey.observe(*index, times[*index] * watts(*index));
  }
  CHECK(Indices(order.begin(), order.begin() + 6) == Indices{0, 102, 103, 101, 100, 1});
  // The last could not win even at the least power.
  CHECK(distinct(order).size() == 104);
  CHECK(std::ranges::count(order, 104) == 0);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
