#include "tuner/process/interrupt.hpp"

#include <atomic>
#include <csignal>

namespace tilesmith {
namespace {

std::atomic<int> received = 0;

}  // namespace

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { received = signal; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

void throw_if_interrupted() {
  if (received != 0) throw Interrupted{received};
}

}  // namespace tilesmith
