#include "tuner/profile/profiled_run.hpp"

#include <fmt/format.h>

#include "runtime/notation.hpp"
#include "runtime/plan.hpp"
#include "tuner/backend/symbols.hpp"
#include "tuner/worker/fixture.hpp"

namespace tilesmith {
namespace {

std::string step_name(const runtime::Command& command) {
  if (const auto* launch = std::get_if<runtime::Launch>(&command)) {
    return demangle(launch->kernel).name;
  }
  return std::holds_alternative<runtime::Zero>(command) ? "zero" : "set constant";
}

}  // namespace

ProfiledRun::ProfiledRun(const MeasureSettings& settings)
    : cold_(settings.cold),
      device_(find_backend(settings.device.backend).open_device(settings.device.index)),
      compilers_(device_->info().target(), 1),
      ranges_(settings.device.backend == "hip") {}

Executable ProfiledRun::build(const Instance& instance, const std::string& what) {
  const Compilation compilation = compilers_.submit(instance.source).get();
  if (!compilation.ok()) {
    throw JobError(fmt::format("{} does not compile:\n{}", what, failure_reason(compilation)));
  }
  return {to_notation(linked(instance.plan, compilation)), compilation.image};
}

Executable ProfiledRun::build(const Variant& variant, const BuildContext& context) {
  return build(instantiate(variant.family->program, variant.values(), context), variant.name());
}

void ProfiledRun::run(const Executable& executable, const Operation& operation,
                      const Scope& problem, int calls) {
  TestCase test = problem_cases(operation, problem, 0)[0];
  if (const auto& prepare = operation.checks[0].prepare) {
    const BuildContext context{&operation.signature, test.call, device_->info().target()};
    test.preparation = build(instantiate(*prepare, {}, context), "the check's `prepare`");
  }
  const Harness harness(*device_, build({harness_source(), form("plan", {})}, "the harness").image);
  const Fixture fixture(harness, test);
  const Node plan = runtime::read_tree(executable.plan);
  const Memory workspace = device_->allocate(scheduled(plan, fixture.call(0), 0).workspace_bytes);
  const Code code = device_->load(executable.image);
  Named<Job> steps;
  for (const runtime::Command& command :
       scheduled(plan, fixture.call(0), workspace.address).commands) {
    steps.emplace_back(step_name(command), code({command}));
  }

  const Job evict = harness.cache_eviction();
  for (int call = 0; call <= calls; ++call) {
    fixture.restore_outputs(0);
    if (cold_ && call > 0) device_->run(evict);
    device_->synchronize();
    ranges_.around(call == 0 ? "warm-up" : call_range, [&] {
      for (const auto& step : steps) ranges_.around(step.first, [&] { device_->run(step.second); });
      device_->synchronize();
    });
  }
}

}  // namespace tilesmith
