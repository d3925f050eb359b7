#include "tuner/cli/signals.hpp"

#include <semaphore.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>

#include "support/environment.hpp"
#include "support/reporter.hpp"

namespace tilesmith {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

std::atomic<int> received = 0;
std::atomic<Clock::time_point> received_at;
sem_t arrival;

bool has_waited(Clock::duration time) {
  return received != 0 && Clock::now() - received_at.load() >= time;
}

// `timeout` and batch systems send one request twice: to the process, and to its group.
void on_signal(int signal) {
  if (has_waited(500ms)) die_if_interrupted();
  if (received != 0) return;
  received_at = Clock::now();
  received = signal;
  sem_post(&arrival);
}

// A stop runs callbacks, which a signal handler must not. So a thread waits to request it.
std::stop_token install_handlers() {
  std::stop_source source;
  sem_init(&arrival, 0, 0);
  std::thread([source]() mutable {
    while (sem_wait(&arrival) != 0) {
    }
    source.request_stop();
  }).detach();
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART | SA_NODEFER;  // The handler may raise the signal again.
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  return source.get_token();
}

}  // namespace

std::stop_token catch_interrupts() {
  static const std::stop_token token = install_handlers();
  return token;
}

void end_with_parent() {
  const std::string parent = environment("TILESMITH_PARENT");
  if (parent.empty()) return;
  unsetenv("TILESMITH_PARENT");
  // The log loses its reader too, which must not cost the finished trials. Unlike SIG_IGN, a
  // handler is not passed on to compilers.
  std::signal(SIGPIPE, [](int) {});
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (parent != std::to_string(getppid())) std::raise(SIGTERM);
}

void throw_if_interrupted() {
  if (received != 0) throw Stopped();
}

bool stop_is_overdue() { return has_waited(1s); }

void die_if_interrupted() {
  if (received == 0) return;
  std::signal(received, SIG_DFL);
  std::raise(received);
  // The first process of a container ignores a signal that it has no handler for.
  std::_Exit(128 + received);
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
      }) {}

}  // namespace tilesmith
