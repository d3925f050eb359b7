// One call of a kernel on a user's files. The device is open in this process, so that the data need
// not pass through a worker.
#pragma once

#include "support/child_process.hpp"
#include "tuner/formats/format.hpp"
#include "tuner/worker/protocol.hpp"

namespace tilesmith {

// A call whose results are on the device.
struct Computed {
  Scope call;  // With the buffers' addresses.
  std::vector<Memory> buffers;
  Seconds reading{0};
  Seconds computing{0};
};

// Throws InputError if the buffers and a workspace of this size do not fit in the free memory.
void require_room(const Device& device, const Operation& operation, const Scope& problem,
                  Integer workspace_bytes = 0);

// Lets go of each input once it is on the device.
Computed compute(Device& device, const Operation& operation, const Scope& problem,
                 const Executable& executable, Task& task, const std::stop_token& stop);

// No output appears until all are complete. Returns the time that it took.
Seconds write_outputs(Device& device, const Operation& operation, const Computed& computed,
                      const Task& task, const std::stop_token& stop);

}  // namespace tilesmith
