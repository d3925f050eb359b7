// Turns Ctrl-C and SIGTERM into an exception at a point of the program's choosing.
#pragma once

#include <functional>
#include <thread>

namespace tilesmith {

struct Interrupted {
  int signal = 0;
};

// Another signal, half a second or more after the first, ends the process at once.
void catch_interrupts();

void throw_if_interrupted();

// Whether the program has had a second to stop in.
bool stop_is_overdue();

// Only a death by the signal stops a shell's loop.
void die_if_interrupted();

// For work that may not come to such a point in time. While this lives, a stop that is overdue
// runs `last_words` on another thread and then ends the process.
class StopDeadline {
 public:
  explicit StopDeadline(std::function<void()> last_words = [] {});

 private:
  std::jthread watch_;
};

}  // namespace tilesmith
