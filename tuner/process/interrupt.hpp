// Turns Ctrl-C and SIGTERM into an exception at a point of the program's choosing.
#pragma once

namespace tilesmith {

struct Interrupted {
  int signal = 0;
};

// A second signal ends the process at once.
void catch_interrupts();

void throw_if_interrupted();

}  // namespace tilesmith
