// One call of a kernel on a user's files. The device is open in this process, so that the data need
// not pass through a worker.
#pragma once

#include "support/child_process.hpp"
#include "tuner/formats/format.hpp"
#include "tuner/worker/protocol.hpp"

namespace tilesmith {

struct Durations {
  Seconds reading{0};
  Seconds computing{0};
  Seconds writing{0};
};

// Throws InputError if the buffers and a workspace of this size do not fit in the free memory.
void require_room(const Device& device, const Operation& operation, const Scope& problem,
                  Integer workspace_bytes = 0);

// Lets go of each input once it is on the device. No output appears until all are complete.
Durations execute(Device& device, const Operation& operation, const Scope& problem,
                  const Executable& executable, Task& task);

}  // namespace tilesmith
