#include "tuner/measure/laboratory.hpp"

#include <fmt/format.h>

#include "tuner/worker/harness.hpp"

namespace tilesmith {

Laboratory::Laboratory(const MeasureSettings& measure_settings, Heartbeat beat)
    : settings(measure_settings),
      heartbeat(std::move(beat)),
      worker(settings.device, heartbeat),
      compilers(worker.info().target(), settings.jobs) {
  const Compilation harness = await(compilers.submit(harness_source()), heartbeat);
  if (!harness.ok()) {
    throw JobError(fmt::format("{} cannot compile for {}: {}", compilers.compiler_version(),
                               device().identity.architecture, failure_reason(harness)));
  }
  worker.equip(harness.image);
}

db::Conditions Laboratory::conditions() const {
  return {device().identity, device().driver, compilers.compiler_version(), settings.timing()};
}

Situation Laboratory::situation(const Operation& operation, const Scope& problem) const {
  return {&operation.signature, problem, device().target(), settings.max_workspace,
          settings.deterministic};
}

Executable Laboratory::build(const Program& program, const Situation& situation,
                             const std::string& what) {
  Situation unlimited = situation;
  unlimited.max_workspace.reset();
  const Instance instance = instantiate(program, {}, unlimited);
  const Compilation compilation = await(compilers.submit(instance.source), heartbeat);
  if (!compilation.ok()) {
    throw InputError({},
                     fmt::format("the {} does not compile: {}", what, failure_reason(compilation)));
  }
  return {to_notation(instance.plan), compilation.image};
}

}  // namespace tilesmith
