#include "tuner/cli/signals.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>

namespace tilesmith {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

std::atomic<int> received = 0;
std::atomic<Clock::time_point> received_at;

bool has_waited(Clock::duration time) {
  return received != 0 && Clock::now() - received_at.load() >= time;
}

// `timeout` and batch systems send one request twice: to the process, and to its group.
void on_signal(int signal) {
  if (has_waited(500ms)) die_if_interrupted();
  if (received != 0) return;
  received_at = Clock::now();
  received = signal;
}

}  // namespace

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

void throw_if_interrupted() {
  if (received != 0) throw Interrupted{received};
}

bool stop_is_overdue() { return has_waited(1s); }

void die_if_interrupted() {
  if (received == 0) return;
  std::signal(received, SIG_DFL);
  std::raise(received);
}

StopDeadline::StopDeadline(std::function<void()> last_words)
    : watch_([last_words = std::move(last_words)](const std::stop_token& stop) {
        std::mutex mutex;
        std::condition_variable_any alarm;
        std::unique_lock lock(mutex);
        while (!alarm.wait_for(lock, stop, 100ms, stop_is_overdue)) {
          if (stop.stop_requested()) return;
        }
        last_words();
        die_if_interrupted();
        // The first process of a container ignores a signal that it has no handler for.
        std::_Exit(128 + received);
      }) {}

}  // namespace tilesmith
