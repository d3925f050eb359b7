#include "tuner/campaign/work_queue.hpp"

#include <algorithm>

namespace tilesmith {

WorkQueue::WorkQueue(const std::vector<db::DeviceModel>& cards, std::size_t problems) {
  for (const db::DeviceModel& model : cards) {
    slots_.push_back({model});
    if (cards_of(model) > 1) continue;
    for (std::size_t problem = 0; problem < problems; ++problem) {
      waiting_.push_back({{model, problem}});
    }
  }
  total_ = waiting_.size();
}

void WorkQueue::order_by(const std::function<std::int64_t(const Assignment&)>& rank) {
  std::ranges::stable_sort(waiting_, {}, rank);
}

std::optional<std::size_t> WorkQueue::next(std::size_t card, const Review& review,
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

bool WorkQueue::hand_over(std::size_t card) {
  const std::lock_guard lock(mutex_);
  const QueuedJob& job = *slots_[card].held;
  if (job.lost_on || cards_of(job.model) == 1) return false;
  waiting_.push_front({job, card});
  return true;
}

void WorkQueue::retire(std::size_t card) {
  const std::lock_guard lock(mutex_);
  slots_[card].held.reset();
  slots_[card].retired = true;
}

std::size_t WorkQueue::still_to_come(std::size_t card) const {
  const std::lock_guard lock(mutex_);
  const db::DeviceModel& model = slots_[card].model;
  const std::size_t cards = cards_of(model);
  return (std::ranges::count(waiting_, model, &QueuedJob::model) + cards - 1) / cards;
}

std::size_t WorkQueue::cards_of(const db::DeviceModel& model) const {
  return std::ranges::count_if(
      slots_, [&](const Slot& each) { return each.model == model && !each.retired; });
}

}  // namespace tilesmith
