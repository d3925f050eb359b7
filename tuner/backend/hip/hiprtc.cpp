#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "generator/expression/tokens.hpp"
#include "support/environment.hpp"
#include "support/files.hpp"
#include "tuner/backend/hip/api.hpp"
#include "tuner/backend/hip/hip.hpp"
#include "tuner/backend/paths.hpp"
#include "tuner/backend/rtc_program.hpp"

namespace tilesmith {
namespace {

bool compiler_knows(const std::string& architecture) {
  const auto& comgr = hip::loaded<hip::Comgr>();
  std::size_t count = 0;
  comgr.target_count(&count);
  for (std::size_t index = 0; index < count; ++index) {
    const char* name = "";
    comgr.target_name(index, &name);
    if (name == "amdgcn-amd-amdhsa--" + architecture) return true;
  }
  return false;
}

// Each kernel has a descriptor, whose symbol is the kernel's with ".kd" after it.
std::vector<std::string> kernels_in(const std::string& image) {
  const std::string suffix(".kd\0", 4);
  std::set<std::string> kernels;
  for (std::size_t at = 0; (at = image.find(suffix, at + 1)) != std::string::npos;) {
    const std::size_t start = image.rfind('\0', at) + 1;
    if (const std::string name = image.substr(start, at - start); is_name(name))
      kernels.insert(name);
  }
  return {kernels.begin(), kernels.end()};
}

class HiprtcCompiler final : public Compiler {
 public:
  // hiprtcVersion() gives 9.0 in every release. The file's name has the real one.
  std::string version() const override {
    Dl_info info{};
    dladdr(reinterpret_cast<void*>(hiprtc_.create), &info);
    const std::string name = std::filesystem::canonical(info.dli_fname).filename();
    const std::size_t start = name.find(".so.");
    const std::string flags = flags_without_paths(environment("HIPRTC_COMPILE_OPTIONS_APPEND"));
    return "hiprtc " + (start == std::string::npos ? name : name.substr(start + 4)) +
           (flags.empty() ? "" : " " + flags);
  }

  std::string recipe(const std::string& architecture) const override {
    return fmt::format("{} {}", fmt::join(options(architecture), " "), content_hash(shim_));
  }

  Compilation compile(const Source& source, const std::string& architecture) const override {
    // hiprtc would crash.
    if (!compiler_knows(architecture)) {
      throw JobError("{} does not know {}: use a later ROCm", version(), architecture);
    }
    std::vector<std::string> all = options(architecture);
    all.insert(all.end(), source.options.begin(), source.options.end());
    const RtcProgram program(
        hiprtc_,
        {.text = shim_ + source.text, .kernels = source.kernels, .variables = source.variables},
        all);
    if (!program.compiled) return {.log = program.log};
    const std::string image = program.fetch(hiprtc_.code_size, hiprtc_.code);
    return with_symbols({image, program.log, read_resource_remarks(program.log), program.symbols},
                        source, kernels_in(image));
  }

 private:
  static std::vector<std::string> options(const std::string& architecture) {
    return {"--offload-arch=" + architecture, "-std=c++17", "-O3", "-fno-strict-aliasing",
            "-Rpass-analysis=kernel-resource-usage"};
  }

  hip::Hiprtc hiprtc_;
  std::string shim_ = builtin_template("include/tilesmith/hip_shim.cuh");
};

}  // namespace

db::Resources read_resource_remarks(const std::string& log) {
  db::Resources most;
  const std::string heading = "Function Name: ";
  for (std::size_t at = log.find(heading); at != std::string::npos;) {
    const std::size_t next = log.find(heading, at + 1);
    const std::string remarks = log.substr(at, next - at);
    const auto number = [&](const std::string& label) -> std::int64_t {
      const std::size_t found = remarks.find(label);
      return found == std::string::npos ? 0
                                        : std::strtoll(&remarks[found + label.size()], nullptr, 10);
    };
    const auto raise = [](std::optional<std::int64_t>& so_far, std::int64_t value) {
      so_far = std::max(so_far.value_or(0), value);
    };
    raise(most.registers, number(" VGPRs: ") + number(" AGPRs: "));
    raise(most.spill_bytes, 4 * number(" VGPRs Spill: "));
    raise(most.shared_bytes, number(" LDS Size [bytes/block]: "));
    at = next;
  }
  return most;
}

std::unique_ptr<Compiler> make_hiprtc_compiler() { return std::make_unique<HiprtcCompiler>(); }

}  // namespace tilesmith
