#include "tuner/run/brief_problem.hpp"

#include "tuner/measure/shrinking.hpp"
#include "tuner/run/layout.hpp"

namespace tilesmith {

Scope brief_problem(const Operation& operation, const Scope& problem, const DeviceInfo& device) {
  // Some tens of milliseconds a call. Tuning holds several copies of the buffers for each check.
  const bool on_host = device.identity.backend == "host";
  const double most_flops = on_host ? 2e6 : 3e11;
  const double most_bytes = on_host ? 1e6 : as_real(device.memory_bytes) / 96;
  const auto too_large = [&](const Scope& candidate) {
    return operation.flops.real(candidate) > most_flops ||
           bytes_of_buffers(operation, candidate) > most_bytes;
  };
  if (!too_large(problem)) return problem;
  return shrunk(operation, screening_problem(operation, problem), 32, too_large);
}

}  // namespace tilesmith
