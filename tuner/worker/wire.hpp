// The worker's protocol as MessagePack.
#pragma once

#include "tuner/backend/wire.hpp"
#include "tuner/worker/protocol.hpp"

namespace tilesmith {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Executable, plan, image)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BufferCase, name, type, rows, columns, pitch, offset, bytes,
                                   input, output, integers, low, high, drawn, input_file,
                                   answer_file, peak, by_sensitivity, least_typical, wide_bounds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TestCase, description, call, buffers, relative, absolute, seed,
                                   check, reference_writes_outputs, preparation, demand, time_limit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Runnable, kind, executable, operation, index, amount, id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scenario, test, reference, spare_bytes, id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CheckOptions, scratch, late_inputs, stream, identical_bits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SampleOptions, calls, cold, inspect)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, outcome, reason, ms, digest, held_up)

// A request is a list: one of these, then the arguments. The reply is {"value": ...}, or
// {"error": ...} for a failure that is no runnable's fault.
enum class WorkerRequest {
  open,
  load_harness,
  prepare,
  load,
  unload,
  clear,
  check,
  check_at_once,
  sample,
  baselines,
  slowdown
};

}  // namespace tilesmith
