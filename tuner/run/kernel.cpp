#include "tuner/run/kernel.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "db/schema.hpp"
#include "tuner/measure/shrinking.hpp"
#include "tuner/run/execution.hpp"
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

ProvidedKernel provide_kernel(const Operation& operation, const Scope& problem,
                              const DeviceName& name, const std::string& database_path,
                              const std::function<void(const std::string&)>& tune,
                              Reporter& reporter) {
  const auto open = [&] { return find_backend(name.backend).open_device(name.index); };
  std::unique_ptr<Device> device = open();
  const auto find = [&](const std::string& key) -> std::optional<ResolvedKernel> {
    if (!std::filesystem::exists(database_path)) return std::nullopt;
    const db::Connection database = db::open_existing(database_path);
    return resolve(database, {database, operation.name(), &operation},
                   {key, device->info().identity});
  };
  require_room(*device, operation, problem);
  const std::string key = problem_key(operation.signature, problem);
  std::optional<ResolvedKernel> kernel = find(key);
  if (kernel && !kernel->entry.general()) return {std::move(device), kernel};

  // If that problem has its winner already, tuning it again would change nothing.
  const std::string brief =
      problem_key(operation.signature, brief_problem(operation, problem, device->info()));
  if (const auto earlier = find(brief); kernel && earlier && earlier->match == "exact") {
    return {std::move(device), kernel};
  }
  reporter.note(fmt::format("no winner in {} serves {}; tuning briefly{}", database_path, key,
                            brief == key ? "" : ", on the smaller " + brief));
  device.reset();  // A card in exclusive mode admits one process.
  tune(brief);
  device = open();
  kernel = find(key);
  return {std::move(device), kernel};
}

}  // namespace tilesmith
