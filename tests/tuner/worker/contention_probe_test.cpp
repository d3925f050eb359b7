#include "tuner/worker/contention_probe.hpp"

#include <doctest/doctest.h>

#include "tests/tuner/worker/fake_card.hpp"

namespace tilesmith::test {
namespace {

struct Watched {
  FakeCard card;
  Harness harness{card, ""};
  ContentionProbe probe{harness};
};

TEST_CASE_FIXTURE(Watched, "a card that needs two waves is not loaded, nor after a short reading") {
  card.launch_ms = 0.3;
  card.lost_ms = 0.1;
  CHECK(probe.slowdown() == doctest::Approx(1));
  card.launch_ms = 0.6;
  CHECK(probe.slowdown() == doctest::Approx(2));
}

TEST_CASE_FIXTURE(Watched, "a load that slows every step from the start is noticed") {
  card.launch_ms = 0.6;
  CHECK(probe.slowdown() > 1.5);
}

TEST_CASE_FIXTURE(Watched, "watching a card puts no plain launch between samples") {
  probe.is_held_up();
  probe.slowdown();
  CHECK(card.launches == 0);
}

}  // namespace
}  // namespace tilesmith::test
