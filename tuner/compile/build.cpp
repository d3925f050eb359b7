#include "tuner/compile/build.hpp"

#include "tuner/backend/symbols.hpp"

namespace tilesmith {

Build start_build(CompilePool& compilers, Instance instance) {
  return {std::move(instance.plan), compilers.submit(std::move(instance.source))};
}

Executable executable_of(const Build& build, const std::string& what) {
  const Compilation& compilation = build.compilation.get();
  if (!compilation.ok()) throw JobError(what + " does not compile: " + failure_reason(compilation));
  return {to_notation(linked(build.plan, compilation)), compilation.image};
}

Built inspect(const Build& build, const BuildContext& context) {
  const Compilation& compilation = build.compilation.get();
  const Node plan = linked(build.plan, compilation);
  Built built{{to_notation(plan), compilation.image}, compilation.resources};
  built.resources.occupancy = plan_occupancy(plan, compilation.log, context);
  if (!compilation.ok()) {
    built.outcome = db::Outcome::compile_error;
    built.reason = failure_reason(compilation);
  } else {
    built.reason = exceeded_launch_limit(plan, compilation.log, context);
    if (!built.reason.empty()) built.outcome = db::Outcome::launch_refused;
  }
  return built;
}

}  // namespace tilesmith
