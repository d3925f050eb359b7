#include "tuner/measure/policy.hpp"

#include <doctest/doctest.h>

namespace tilesmith {
namespace {

TEST_CASE("a sample has as many calls as fill a millisecond, within bounds") {
  CHECK(calls_per_sample(0) == 256);
  CHECK(calls_per_sample(0.03) == 34);
  CHECK(calls_per_sample(70) == 1);
  CHECK(calls_in(short_sample, 0.001) == 8);
}

TEST_CASE("a time limit follows the best time, or else the floor, unless the user sets it") {
  CHECK(TimeBounds{0.01, 0.005}.limit() == Seconds(2));
  CHECK(TimeBounds{200, 100}.limit() == Seconds(10));
  CHECK(TimeBounds{{}, 100}.limit() == Seconds(200));
  CHECK(TimeBounds{200, 100}.shrunk(2).limit() == Seconds(5));
  CHECK(TimeBounds{200, 100, Seconds(0.5)}.limit() == Seconds(0.5));
}

TEST_CASE("a check makes a loser only by more than launching could explain") {
  CHECK_FALSE(TimeBounds{}.is_lost_by_check(1e9));
  CHECK_FALSE(TimeBounds{0.003}.is_lost_by_check(0.3));
  CHECK(TimeBounds{0.003}.is_lost_by_check(0.4));
  CHECK_FALSE(TimeBounds{1}.is_lost_by_check(1.7));
  CHECK(TimeBounds{100}.is_lost_by_check(140));
}

TEST_CASE("the events weigh less in a short sample of more calls") {
  CHECK_FALSE(TimeBounds{0.003}.is_lost_by_short_sample(0.006, 1));
  CHECK(TimeBounds{0.003}.is_lost_by_short_sample(0.006, 8));
}

TEST_CASE("a variant is sampled for as long as it might be the best") {
  const auto samples_at = [](double ms, double best_ms) {
    std::vector<Sample> samples{{ms}};
    while (TimeBounds{best_ms}.wants_sample(samples, ms)) samples.push_back({ms});
    return samples.size();
  };
  CHECK(samples_at(0.105, 0.1) == 3);
  CHECK(samples_at(0.115, 0.1) == 1);
  CHECK(samples_at(9.9, 10) == 3);
  CHECK(samples_at(10.5, 10) == 1);
  CHECK(samples_at(600, 900) == 1);
  CHECK(TimeBounds{0.1}.wants_sample({{0.1}, {0.5}}, 0.1));
}

TEST_CASE("a time well under the floor is suspicious") {
  CHECK(TimeBounds{{}, 0.11}.is_suspicious(0.012));
  CHECK_FALSE(TimeBounds{{}, 0.11}.is_suspicious(0.1));
}

TEST_CASE("drift is taken out, but no more than a card can have") {
  DriftCorrection drift;
  CHECK(drift.corrected(2) == 2);
  CHECK(drift.observe(1, 1.15));
  CHECK(drift.corrected(2.3) == doctest::Approx(2));
  CHECK_FALSE(drift.observe(1, 3));
  CHECK(drift.corrected(2.5) == doctest::Approx(2));
}

}  // namespace
}  // namespace tilesmith
