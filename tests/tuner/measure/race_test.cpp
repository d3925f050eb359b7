#include "tuner/measure/race.hpp"

#include <doctest/doctest.h>

#include <numeric>
#include <random>

namespace tilesmith {
namespace {

using Indices = std::vector<std::size_t>;

Verdict took(double ms) { return {.sample = {ms}}; }
const Verdict crash{Outcome::crash};

TEST_CASE("an estimate is the median, whatever the outliers") {
  CHECK(estimate({3}).median == 3);
  CHECK(estimate({1000, 2, 1}).median == 2);
  CHECK(estimate({4, 1, 1000, 2}).median == 3);
  CHECK(geometric_mean({1, 4, 16}) == doctest::Approx(4));
}

TEST_CASE("an estimate's interval has the ranks of the sign test's tables") {
  for (const auto& [count, rank] : {std::pair{3, 1}, {6, 1}, {9, 2}, {20, 6}, {100, 40}}) {
    std::vector<double> samples(count);
    std::iota(samples.rbegin(), samples.rend(), 1);
    CHECK(estimate(samples).low == rank);
    CHECK(estimate(samples).high == count + 1 - rank);
  }
}

TEST_CASE("turns reverse their order, and a kernel that fails leaves") {
  Indices calls;
  const Sampler sample = [&](std::size_t index) {
    calls.push_back(index);
    return calls.size() == 5 ? crash : took(1);
  };
  const std::vector<Measurement> series = take_turns(3, sample, {3, 3, 0});
  CHECK(calls == Indices{0, 1, 2, 2, 1, 0, 0, 2});
  CHECK_FALSE(series[1].ok());
  CHECK(series[2].samples.size() == 3);
}

TEST_CASE("turns stop between the least and the most rounds, once the time is enough") {
  const auto rounds_at = [](double ms) {
    const Sampler sample = [ms](std::size_t) { return took(ms); };
    return take_turns(2, sample, {3, 10, 100})[0].samples.size();
  };
  CHECK(rounds_at(1000) == 3);
  CHECK(rounds_at(10) == 5);
  CHECK(rounds_at(0.1) == 10);
}

TEST_CASE("a slow first sample is taken again") {
  int call = 0;
  const Sampler sample = [&](std::size_t) { return took(++call == 1 ? 5 : 1); };
  const Measurement only = take_turns(1, sample, {2, 2, 0})[0];
  CHECK(only.samples.size() == 2);
  CHECK(only.time().high == 1);
}

TEST_CASE("a race drops a clear loser early, and leaves out a kernel that fails") {
  const std::vector<std::optional<double>> times{5, 1.01, std::nullopt, 1};
  int call = 0;
  const Sampler sample = [&](std::size_t index) {
    const double noise = 0.05 * (++call % 3);
    return times[index] ? took(*times[index] + noise) : crash;
  };
  const RaceResult raced = race(4, sample, {6, 30, 1e9});
  CHECK(raced.order == Indices{3, 1, 0});
  CHECK(raced.measurements[0].samples.size() == 6);
  CHECK(raced.measurements[1].samples.size() > 6);
}

TEST_CASE("a race finds a 2% lead on a card that slows by 15%, with outliers") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const std::size_t fastest = seed % 4;
    int call = 0;
    const Sampler sample = [&](std::size_t index) {
      const double drift = 1 + 0.15 * ++call / 120;
      return took((index == fastest ? 1 : 1.02) * drift * (random() % 50 == 0 ? 3 : 1));
    };
    CHECK(race(4, sample, {6, 30, 1e9}).order.at(0) == fastest);
  }
}

}  // namespace
}  // namespace tilesmith
