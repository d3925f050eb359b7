#include "tuner/measure/device_session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <thread>

#include "runtime/notation.hpp"
#include "runtime/plan.hpp"
#include "tuner/backend/cuda/cuda.hpp"
#include "tuner/compile/build.hpp"
#include "tuner/worker/harness.hpp"

namespace tilesmith {
namespace {

Instance unlimited_instance(const Program& program, BuildContext context) {
  context.max_workspace.reset();
  return instantiate(program, {}, context);
}

Integer scratch_bytes(const Executable& executable, const BuildContext& context) {
  if (executable.plan.empty()) return 0;
  return runtime::Plan(runtime::read_tree(executable.plan)).scratch_bytes(context.known());
}

}  // namespace

std::string compiler_of(const Operation& operation, const std::string& backend,
                        std::string version) {
  const auto uses_nvcc = [](const Family& family) { return family.program.compiler == "nvcc"; };
  if (backend != "cuda" || std::ranges::none_of(operation.families, uses_nvcc)) return version;
  const std::string release = nvcc_version();
  return version.ends_with(" " + release) ? version : version + " and nvcc " + release;
}

DeviceSession::DeviceSession(const MeasureSettings& measure_settings, Reporter& listener,
                             std::stop_token stop)
    : breakdown([this] { return worker.sharing().waited(); }),
      settings(measure_settings),
      reporter(listener),
      heartbeat([this, stop = std::move(stop)] {
        throw_if_stopped(stop);
        reporter.progress(progress);
      }),
      worker(settings.device, heartbeat, settings.worker_program),
      compilers(worker.info().target(), settings.jobs, settings.worker_program),
      harness_(compilers.submit(harness_source())) {
  worker.sharing().announce = [this](const std::string& line) {
    reporter.note(settings.device.text() + ": " + line);
  };
}

// Put off until the first reference is on order, so that the two compile side by side.
void DeviceSession::load_harness() {
  if (!harness_.valid()) return;
  const Compilation& harness = wait_for(harness_);
  if (!harness.ok()) {
    throw JobError("{} cannot compile for {}: {}", compilers.compiler_version(),
                   device().identity.architecture, failure_reason(harness));
  }
  worker.load_harness(harness.image);
  harness_ = {};
}

db::Conditions DeviceSession::conditions(const Operation& operation) const {
  return {.device = device().identity,
          .driver = device().driver,
          .compiler = compiler_of(operation, settings.device.backend, compilers.compiler_version()),
          .timing = name(settings.timing),
          .backend_compiler = compilers.compiler_version()};
}

BuildContext DeviceSession::context(const Operation& operation, const Scope& problem) const {
  return {&operation.signature, problem, device().target(), settings.max_workspace,
          settings.deterministic};
}

Executable DeviceSession::build(const Program& program, const BuildContext& context,
                                const std::string& what) {
  if (program.steps.kernels.empty()) {  // Files or Python have replaced the reference.
    load_harness();
    return {};
  }
  const Build pending = start_build(compilers, unlimited_instance(program, context));
  load_harness();
  wait_for(pending.compilation);
  try {
    return executable_of(pending, "the " + what);
  } catch (const JobError& error) {
    throw InputError({}, error.what());
  }
}

Executable DeviceSession::build_reference(const Operation& operation, const BuildContext& context) {
  try {
    return build(operation.reference, context,
                 operation.caveat.empty() ? "reference" : "default variant");
  } catch (const InputError& error) {
    if (operation.reference_variant.empty()) throw;
    throw InputError({}, "{}\n{}", boost::algorithm::trim_right_copy(std::string(error.what())),
                     other_reference_advice(operation.reference_variant));
  }
}

Scenario DeviceSession::scenario(const Operation& operation, TestCase test) {
  const BuildContext where = context(operation, test.call);
  Scenario result{std::move(test), build_reference(operation, where)};
  result.spare_bytes = scratch_bytes(result.reference, where);
  if (const auto& prepare = operation.checks.at(result.test.check).prepare) {
    result.test.preparation = build(*prepare, where, "check's `prepare`");
    result.spare_bytes =
        std::max(result.spare_bytes, scratch_bytes(*result.test.preparation, where));
  }
  // A variant's workspace, and the copies that cold timing rotates among.
  result.spare_bytes +=
      std::min(settings.max_workspace, device().memory_bytes / 16) + device().rotation_bytes();
  return result;
}

std::optional<Scenario> DeviceSession::try_scenario(const Operation& operation, TestCase test) {
  Scenario result = scenario(operation, std::move(test));
  try {
    prepare(result);
  } catch (const WorkerLost&) {
    throw;
  } catch (const JobError&) {
    return std::nullopt;
  }
  return result;
}

void DeviceSession::prepare(const Scenario& scenario) {
  breakdown.charge(Activity::references, [&] { worker.prepare(scenario); });
}

std::vector<Scenario> DeviceSession::stage(const Operation& operation,
                                           const std::vector<TestCase>& cases) {
  // A reference that has the sizes compiled in needs many binaries, which are best made at once.
  for (const TestCase& test : cases) {
    const BuildContext where = context(operation, test.call);
    if (!operation.reference.steps.kernels.empty()) {
      compilers.submit(unlimited_instance(operation.reference, where).source);
    }
    if (const auto& prepare = operation.checks.at(test.check).prepare) {
      compilers.submit(unlimited_instance(*prepare, where).source);
    }
  }
  const auto contents = [](const Scenario& each) {
    return std::tie(each.test.description, each.test.seed, each.reference.plan,
                    each.reference.image);
  };
  std::vector<Scenario> scenarios;
  std::set<std::uint64_t> kept;
  for (const TestCase& test : cases) {
    Scenario staged = scenario(operation, test);
    const auto earlier = std::ranges::find(staged_, contents(staged), contents);
    if (earlier != staged_.end()) kept.insert(staged.id = earlier->id);
    scenarios.push_back(std::move(staged));
  }
  worker.clear(kept);
  return staged_ = scenarios;
}

const Compilation& DeviceSession::wait_for(const PendingCompilation& pending) {
  breakdown.charge(Activity::compiling, [&] { await(pending, heartbeat); });
  return pending.get();
}

// A card needs no longer to recover than it has worked.
void DeviceSession::rest() {
  if (device().identity.backend == "host") return;
  const Seconds so_far = breakdown.on_device() + worker.sharing().waited();
  const Seconds load = so_far - std::exchange(load_at_rest_, so_far);
  breakdown.charge(Activity::resting,
                   [&] { std::this_thread::sleep_for(std::min(load, longest_rest)); });
}

std::string DeviceSession::time_report() const {
  const Seconds total = breakdown.elapsed();
  Seconds other = total;
  std::string text = fmt::format("Took {:.1f} s:", total.count());
  for (std::size_t i = 0; i < activity_names.size(); ++i) {
    const Seconds spent = breakdown.spent(static_cast<Activity>(i));
    text += fmt::format(" {} {:.0f}%,", activity_names.at(i), 100 * (spent / total));
    other -= spent;
  }
  text += fmt::format(" other {:.0f}%", 100 * (other / total));
  if (const Seconds waited = worker.sharing().waited(); waited.count() > 0) {
    text += fmt::format("; and {:.1f} s more, waiting for the card", waited.count());
  }
  const CompilePool::Load load = compilers.load();
  return fmt::format(
      "{}\n{} compilation(s) took {:.1f} s, and left {} compiler(s) idle "
      "for {:.0f}% of the time",
      text, load.finished, load.busy.count(), compilers.jobs(),
      100 * (1 - load.busy / total / compilers.jobs()));
}

}  // namespace tilesmith
