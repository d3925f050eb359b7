#include "tuner/profile/showing.hpp"

#include <fmt/format.h>

#include "runtime/notation.hpp"
#include "runtime/plan.hpp"
#include "tuner/worker/fixture.hpp"

namespace tilesmith {
namespace {

std::string step_name(const runtime::Command& command) {
  if (const auto* launch = std::get_if<runtime::Launch>(&command)) return launch->kernel;
  return std::holds_alternative<runtime::Zero>(command) ? "zero" : "set constant";
}

}  // namespace

Showing::Showing(const MeasureSettings& settings)
    : cold_(settings.cold),
      device_(find_backend(settings.device.backend).open_device(settings.device.index)),
      compilers_(device_->info().target(), 1),
      ranges_(settings.device.backend == "hip") {}

std::string Showing::compile(const Source& source, const std::string& what) {
  const Compilation compilation = compilers_.submit(source).get();
  if (compilation.ok()) return compilation.image;
  throw JobError(fmt::format("{} does not compile:\n{}", what, failure_reason(compilation)));
}

Executable Showing::build(const Variant& variant, const Situation& situation) {
  const Instance instance = instantiate(variant.family->program, variant.values(), situation);
  return {to_notation(instance.plan), compile(instance.source, variant.name())};
}

void Showing::run(const Executable& executable, const TestCase& test, int calls) {
  const Harness harness(*device_, compile(harness_source(), "the harness"));
  const Fixture fixture(harness, test);
  const Node plan = runtime::read_tree(executable.plan);
  const auto schedule = [&](Address workspace) {
    std::string why;
    if (auto result = runtime::schedule(plan, fixture.call(0), workspace, &why)) return *result;
    throw JobError(why);
  };
  const Memory workspace = device_->allocate(schedule(0).workspace_bytes);
  const Code code = device_->load(executable.image);
  Named<Job> steps;
  for (const runtime::Command& command : schedule(workspace.address).commands) {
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
