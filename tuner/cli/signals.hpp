// Turns Ctrl-C and SIGTERM into a request to stop.
#pragma once

#include <functional>
#include <stop_token>
#include <thread>

namespace tilesmith {

// The first signal stops the token. Another, half a second or more later, ends the process at once.
std::stop_token catch_interrupts();

// If $TILESMITH_PARENT has the id of the process that started this one, that one's end is a SIGTERM
// here. So is the end of the thread that did it, which must therefore wait.
void end_with_parent();

// Throws Stopped. The token hears of a signal a moment later than this does.
void throw_if_interrupted();

// Whether the program has had a second to stop in.
bool stop_is_overdue();

// Only a death by the signal stops a shell's loop.
void die_if_interrupted();

// For work that may not come to a stop in time. While this lives, a stop that is overdue
// runs `last_words` on another thread and then ends the process.
class StopDeadline {
 public:
  explicit StopDeadline(std::function<void()> last_words = [] {});

 private:
  std::jthread watch_;
};

}  // namespace tilesmith
