#include "tuner/profile/showing.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "runtime/notation.hpp"
#include "runtime/plan.hpp"
#include "runtime/shared_library.hpp"
#include "tuner/worker/fixture.hpp"

namespace tilesmith {
namespace {

// Named ranges on a profiler's timeline: ROCTX's on AMD, and NVTX's elsewhere.
class Ranges {
 public:
  explicit Ranges(bool amd) {
    const char* home = std::getenv(amd ? "ROCM_PATH" : "CUDA_HOME");
    const std::string root = home != nullptr ? home : amd ? "/opt/rocm" : "/usr/local/cuda";
    const std::string prefix = amd ? "roctx" : "nvtx";
    for (const char* name : amd ? std::array{"librocprofiler-sdk-roctx.so.1", "libroctx64.so.4"}
                                : std::array{"libnvtx3interop.so.1", "libnvToolsExt.so.1"}) {
      for (const std::string& folder : {std::string(), root + "/lib64/", root + "/lib/"}) {
        void* library = dlopen((folder + name).c_str(), RTLD_NOW | RTLD_LOCAL);
        if (library == nullptr) continue;
        push_ = runtime::find_function<int(const char*)>(library, (prefix + "RangePushA").c_str());
        pop_ = runtime::find_function<int()>(library, (prefix + "RangePop").c_str());
        return;
      }
    }
  }

  bool available() const { return push_ != nullptr; }

  void around(const std::string& name, const std::function<void()>& work) const {
    if (available()) push_(name.c_str());
    work();
    if (available()) pop_();
  }

 private:
  int (*push_)(const char*) = nullptr;
  int (*pop_)() = nullptr;
};

std::string step_name(const runtime::Command& command) {
  if (const auto* launch = std::get_if<runtime::Launch>(&command)) return launch->kernel;
  return std::holds_alternative<runtime::Zero>(command) ? "zero" : "set constant";
}

}  // namespace

Showing::Showing(const MeasureSettings& settings)
    : cold_(settings.cold),
      device_(find_backend(settings.device.backend).open_device(settings.device.index)),
      compilers_(device_->info().target(), 1) {}

std::string Showing::compile(const Source& source, const std::string& what) {
  const Compilation compilation = compilers_.submit(source).get();
  if (compilation.ok()) return compilation.image;
  throw JobError(fmt::format("{} does not compile:\n{}", what, failure_reason(compilation)));
}

Executable Showing::build(const Variant& variant, const Situation& situation) {
  const Instance instance = instantiate(variant.family->program, variant.values(), situation);
  return {to_notation(instance.plan), compile(instance.source, variant.name())};
}

bool Showing::run(const Executable& executable, const TestCase& test, int calls) {
  const Ranges ranges(device().identity.backend == "hip");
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
    if (cold_) device_->run(evict);
    device_->synchronize();
    ranges.around(call == 0 ? "warm-up" : call_range, [&] {
      for (const auto& step : steps) ranges.around(step.first, [&] { device_->run(step.second); });
      device_->synchronize();
    });
  }
  return ranges.available();
}

}  // namespace tilesmith
