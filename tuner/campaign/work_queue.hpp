// Hands a campaign's problems to cards, each of which asks from its own thread. Every model gets
// every problem, and a problem stays on the card that took it.
#pragma once

#include <algorithm>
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
  WorkQueue(const std::vector<db::DeviceModel>& cards, std::size_t problems) {
    for (const db::DeviceModel& model : cards) {
      slots_.push_back({model});
      if (cards_of(model) > 1) continue;
      for (std::size_t problem = 0; problem < problems; ++problem) {
        waiting_.push_back({{model, problem}});
      }
    }
    total_ = waiting_.size();
  }

  // Before any card asks: those of a lower rank go first.
  void order_by(const std::function<std::int64_t(const Assignment&)>& rank) {
    std::ranges::stable_sort(waiting_, {}, rank);
  }

  // Takes back the card's last problem and gives it another, or nothing once all cards are done.
  // It waits until then, since a card that is busy may yet be lost.
  std::optional<std::size_t> next(std::size_t card, const Review& review,
                                  const Heartbeat& heartbeat) {
    std::unique_lock lock(mutex_);
    Slot& slot = slots_[card];
    slot.held.reset();
    changed_.notify_all();
    for (;;) {
      std::erase_if(waiting_, [&](const QueuedJob& each) { return cards_of(each.model) == 0; });
      const auto job = std::ranges::find_if(waiting_, [&](const QueuedJob& each) {
        return each.model == slot.model && (each.lost_on != card || cards_of(slot.model) == 1);
      });
      if (job != waiting_.end()) {
        slot.held = *job;
        waiting_.erase(job);
        return slot.held->problem;
      }
      const auto busy = [](const Slot& each) { return each.held.has_value(); };
      if (waiting_.empty() && std::ranges::none_of(slots_, busy)) {
        for (const Assignment& again : review()) waiting_.push_back({again});
        if (!waiting_.empty()) continue;
        slot.retired = true;
        return std::nullopt;
      }
      changed_.wait_for(lock, Seconds(0.1));
      lock.unlock();
      heartbeat();
      lock.lock();
    }
  }

  // Leaves the card's problem to another card of its model. False if there is none, or if the
  // problem was handed over before: it may be what brings cards down.
  bool hand_over(std::size_t card) {
    const std::lock_guard lock(mutex_);
    const QueuedJob& job = *slots_[card].held;
    if (job.lost_on || cards_of(job.model) == 1) return false;
    waiting_.push_front({job, card});
    return true;
  }

  // The card will not ask again.
  void retire(std::size_t card) {
    const std::lock_guard lock(mutex_);
    slots_[card].held.reset();
    slots_[card].retired = true;
  }

  // How many more problems the card can expect after its present one.
  std::size_t still_to_come(std::size_t card) const {
    const std::lock_guard lock(mutex_);
    const db::DeviceModel& model = slots_[card].model;
    const std::size_t cards = cards_of(model);
    return (std::ranges::count(waiting_, model, &QueuedJob::model) + cards - 1) / cards;
  }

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

  std::size_t cards_of(const db::DeviceModel& model) const {
    return std::ranges::count_if(
        slots_, [&](const Slot& each) { return each.model == model && !each.retired; });
  }

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Slot> slots_;
  std::deque<QueuedJob> waiting_;
  std::size_t total_ = 0;
};

}  // namespace tilesmith
