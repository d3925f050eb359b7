#include "tuner/worker/card_sharing.hpp"

#include <fmt/format.h>

#include <thread>

#include "support/environment.hpp"
#include "tuner/worker/card_lock.hpp"
#include "tuner/worker/worker.hpp"

namespace tilesmith {
namespace {

// An H200 shows 0.98 beside an idle context, up to 1.10 beside one that works for 0.3 ms in every
// 16, as a desktop might, and 1.79 beside a busy one.
constexpr double loaded_slowdown = 1.2;
constexpr Seconds between_looks{0.5};
constexpr Seconds patience{60};

}  // namespace

CardSharing::CardSharing(Heartbeat heartbeat, std::function<double()> slowdown)
    : heartbeat_(std::move(heartbeat)),
      slowdown_(std::move(slowdown)),
      policy_(environment("TILESMITH_BUSY_CARD", "wait")) {
  require_known({"TILESMITH_BUSY_CARD"}, "value", policy_, {"wait", "fail", "ignore"});
}

Turn CardSharing::take_turn() {
  if (Turn held = turn_.lock(); held || !is_enabled()) return held;
  Clock::time_point counted = Clock::now();
  Turn turn = std::make_shared<CardLock>(uuid, [&] {
    if (!std::exchange(has_met_another_, true)) {
      announce("Another tilesmith is using the card: taking turns with it");
    }
    heartbeat_();
    std::this_thread::sleep_for(Seconds(0.0002));
    const Clock::time_point now = Clock::now();
    waited_ += now - std::exchange(counted, now);
  });
  turn_ = turn;
  return turn;
}

// One slow look may have met no more than another process making its context.
bool CardSharing::is_loaded() {
  last_look_ = Clock::now();
  for (int look = 0; look < 2; ++look) {
    if (slowdown_() < loaded_slowdown) return false;
  }
  return true;
}

bool CardSharing::waited_out_load(bool suspicion) {
  if (!is_enabled()) return false;
  const Clock::time_point start = Clock::now();
  if ((!suspicion && start - last_look_ < between_looks) || !is_loaded()) return false;
  const Seconds limit = policy_ == "wait" ? patience : Seconds(0);
  if (limit.count() > 0) {
    announce(fmt::format("Another program is loading the card: waiting up to {} s", limit.count()));
  }
  const Seconds waited_before = waited_;
  for (bool loaded = true; loaded; waited_ = waited_before + (Clock::now() - start)) {
    if (Clock::now() - start > limit) {
      throw WorkerLost(
          "another program is loading the card, or a profiler is slowing it, which would spoil the "
          "times (TILESMITH_BUSY_CARD=ignore measures regardless)");
    }
    heartbeat_();
    std::this_thread::sleep_for(Seconds(0.1));
    loaded = is_loaded();
  }
  return true;
}

}  // namespace tilesmith
