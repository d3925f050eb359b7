// Hands a campaign's problems to cards, each of which asks from its own thread. Every model gets
// every problem, and a problem stays on the card that took it.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "db/records.hpp"
#include "support/child_process.hpp"

namespace tilesmith {

struct Assignment {
  db::DeviceModel model;
  std::size_t problem = 0;

  bool operator==(const Assignment&) const = default;
};

class WorkQueue {
 public:
  // Says what must be done again. It is asked whenever every card is idle, until it has nothing.
  using Review = std::function<std::vector<Assignment>()>;

  // `cards` has the model of each card.
  WorkQueue(const std::vector<db::DeviceModel>& cards, std::size_t problems);

  // Before any card asks: those of a lower rank go first.
  void order_by(const std::function<std::int64_t(const Assignment&)>& rank);

  // Takes back the card's last problem and gives it another, or nothing once all cards are done.
  // It waits until then, since a card that is busy may yet be lost.
  std::optional<std::size_t> next(std::size_t card, const Review& review,
                                  const Heartbeat& heartbeat);

  // Leaves the card's problem to another card of its model. False if there is none, or if the
  // problem was handed over before: it may be what brings cards down.
  bool hand_over(std::size_t card);

  // The card will not ask again.
  void retire(std::size_t card);

  // How many more problems the card can expect after its present one.
  std::size_t still_to_come(std::size_t card) const;

  // The number of problems, times the number of models.
  std::size_t total() const { return total_; }

 private:
  struct QueuedJob : Assignment {
    std::optional<std::size_t> lost_on;
  };
  struct Slot {
    db::DeviceModel model;
    std::optional<QueuedJob> held;
    bool retired = false;
  };

  std::size_t cards_of(const db::DeviceModel& model) const;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Slot> slots_;
  std::deque<QueuedJob> waiting_;
  std::size_t total_ = 0;
};

}  // namespace tilesmith
