// Sharing a card. Other tilesmiths take turns with this one, and any other program's load is
// waited out.
#pragma once

#include <memory>
#include <string>

#include "support/child_process.hpp"

namespace tilesmith {

// While one lives, no other tilesmith uses the card. Turns may nest.
using Turn = std::shared_ptr<const void>;

class CardSharing {
 public:
  // Reads $TILESMITH_BUSY_CARD. `slowdown` measures how many times longer than on a free card work
  // takes just now.
  CardSharing(Heartbeat heartbeat, std::function<double()> slowdown);

  // If not, there are no turns and no looks.
  bool is_enabled() const { return !uuid.empty() && policy_ != "ignore"; }

  [[nodiscard]] Turn take_turn();

  // Whether another program has been loading the card, so that what was just measured is void. If
  // so, it returns once the load has gone, or throws WorkerLost. A look takes milliseconds: it is
  // made if there is cause for `suspicion`, and otherwise now and then.
  bool waited_out_load(bool suspicion);

  Seconds waited() const { return waited_; }

  std::string uuid;  // Of the card. Empty for the host, whose cores are not ours to lock.
  std::function<void(const std::string&)> announce = [](const std::string&) {};

 private:
  using Clock = std::chrono::steady_clock;

  bool is_loaded();

  Heartbeat heartbeat_;
  std::function<double()> slowdown_;
  std::string policy_;
  std::weak_ptr<const void> turn_;
  bool has_met_another_ = false;
  Clock::time_point last_look_;
  Seconds waited_{0};
};

}  // namespace tilesmith
