// A fake ROCm that runs kernels on the CPU, by a clock of its own.
#pragma once

#include <fmt/format.h>

#include "tests/common/program.hpp"
#include "tests/common/toolchain.hpp"
#include "tests/tuner/backend/hip/rocm.hpp"

namespace tilesmith::test {

inline const bool no_headers = !rocm::has("include/hip");
inline const bool no_blas_headers = !rocm::has("include/hipblaslt");

// Stands where ROCm would, with one library under each of its names. Tests in several processes
// share one folder, which the first of them fills.
class FakeRocm {
 public:
  FakeRocm() {
    const std::filesystem::path build =
        std::filesystem::read_symlink("/proc/self/exe").parent_path();
    const std::string source = "-I" + shell_quoted(source_path("")) + " ";
    const std::string data = shell_quoted(source_path("tests/tuner/backend/hip/data"));
    const std::string script = fmt::format(R"(
        folder=$TILESMITH_CACHE/fake-rocm-$(ls -lL --full-time {0} {1} {2} | cksum | tr ' ' -)
        mkdir -p "$folder/lib" && cd "$folder/lib" && printf %s "$folder" || exit
        exec 9>lock && flock 9 || exit
        [ ! -e libamdhip64.so ] || exit 0
        {3} -fPIC -shared {0}/fake_runtime.cpp {0}/fake_compiler.cpp {4} -o libamdhip64.so.6 -ldl &&
        for name in hiprtc.so.6 amd_comgr.so.2 {5} amdhip64.so
        do ln -sf libamdhip64.so.6 lib$name; done)",
                                           data, shell_quoted(rocm::path() + "/include"),
                                           shell_quoted(build / "tilesmith"),
                                           toolchain::cxx() + rocm::include_flags() + source,
                                           no_blas_headers ? "" : data + "/fake_blas.cpp",
                                           no_blas_headers ? "" : "hipblas.so.2 hipblaslt.so.0");
    folder_ = succeed(Sandbox(), script).out;
    const std::string fibers = build / "fibers.o";
    const std::string compile = fmt::format(
        "${{CXX:-c++}} -std=c++17 -O1 -fno-strict-aliasing -fPIC -fvisibility=hidden -shared -s "
        "-Wl,-z,noexecstack -DTILESMITH_HOST {}-include templates/include/tilesmith/host_shim.cuh "
        "-include tests/tuner/backend/hip/data/fake_rocm.hpp {}",
        source, shell_quoted(fibers));
    environment = fmt::format(
        "unset ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES; export CUDA_VISIBLE_DEVICES= "
        "ROCM_PATH={} TILESMITH_CACHE={} FAKE_ROCM_GPUS=gfx90a FAKE_ROCM_COMPILE={}; ",
        shell_quoted(folder_), shell_quoted(folder_ + "/cache"), shell_quoted(compile));
  }

  // Builds programs of the GPU tests against the headers in `sandbox`, and runs the result.
  void check_program(const Sandbox& sandbox, const std::vector<std::string>& units) const {
    std::string script = environment;
    for (const std::string& unit : units) {
      script += toolchain::cxx() + rocm::include_flags() + "-x c++ -c " +
                toolchain::input("gpu/data/" + unit) + "& ";
    }
    script += "wait; " + toolchain::cxx() + "*.o -o program -ldl " + rocm::link_flags(folder_);
    CHECK(succeed(sandbox, script + "&& ./program").out == "all right\n");
  }

  std::string environment;  // The start of a command.

 private:
  std::string folder_;
};

inline const FakeRocm& fake_rocm() {
  static const FakeRocm instance;
  return instance;
}

}  // namespace tilesmith::test
