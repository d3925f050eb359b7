// A fake ROCm that runs kernels on the CPU, by a clock of its own.
#pragma once

#include <fmt/format.h>

#include "tests/common/program.hpp"
#include "tests/common/toolchain.hpp"
#include "tests/tuner/backend/hip/rocm.hpp"

namespace tilesmith::test {

// Stands where ROCm would, with one library under each of its names.
class FakeRocm : public Sandbox {
 public:
  FakeRocm() {
    const std::string source = "-I" + shell_quoted(source_path("")) + " ";
    std::string script = "mkdir lib && cd lib\n";
    for (const std::string part : {"runtime", "compiler", "blas"}) {
      script += toolchain::cxx() + rocm::include_flags() + source + "-fPIC -c " +
                toolchain::input("tuner/backend/hip/data/fake_" + part + ".cpp") + "&\n";
    }
    succeed(*this, script + "wait\n" + toolchain::cxx() + R"(-shared *.o -o libamdhip64.so.6 -ldl &&
        for name in amdhip64.so hiprtc.so.6 amd_comgr.so.2 hipblas.so.2 hipblaslt.so.0
        do ln -s libamdhip64.so.6 lib$name; done)");
    const std::string fibers =
        std::filesystem::read_symlink("/proc/self/exe").parent_path() / "fibers.o";
    const std::string compile = fmt::format(
        "${{CXX:-c++}} -std=c++17 -O1 -fno-strict-aliasing -fPIC -fvisibility=hidden -shared -s "
        "-Wl,-z,noexecstack -DTILESMITH_HOST {}-include templates/include/tilesmith/host_shim.cuh "
        "-include tests/tuner/backend/hip/data/fake_rocm.hpp {}",
        source, shell_quoted(fibers));
    environment = fmt::format(
        "unset ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES; export CUDA_VISIBLE_DEVICES= "
        "ROCM_PATH={} TILESMITH_CACHE={} FAKE_ROCM_GPUS=gfx90a FAKE_ROCM_COMPILE={}; ",
        shell_quoted(path("")), shell_quoted(path("cache")), shell_quoted(compile));
  }

  // Builds programs of the GPU tests against the headers in `sandbox`, and runs the result.
  void check_program(const Sandbox& sandbox, const std::vector<std::string>& units) const {
    std::string script = environment;
    for (const std::string& unit : units) {
      script += toolchain::cxx() + rocm::include_flags() + "-x c++ -c " +
                toolchain::input("gpu/data/" + unit) + "& ";
    }
    script += "wait; " + toolchain::cxx() + "*.o -o program -ldl " + rocm::link_flags(path(""));
    CHECK(succeed(sandbox, script + "&& ./program").out == "all right\n");
  }

  std::string environment;  // The start of a command.
};

inline const FakeRocm& fake_rocm() {
  static const FakeRocm instance;
  return instance;
}

inline const bool no_headers = !rocm::has("include/hipblaslt");

}  // namespace tilesmith::test
