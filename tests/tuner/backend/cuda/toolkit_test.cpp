#include "tests/common/toolchain.hpp"
#include "tests/common/twice.hpp"
#include "tuner/backend/cuda/cuda.hpp"

namespace tilesmith::test {
namespace {

TEST_CASE("NVRTC finds the toolkit's C++ headers" *
          doctest::skip(!toolchain::cuda_has("bin/nvcc"))) {
  const Compilation compilation = make_nvrtc_compiler()->compile(
      {"#include <cooperative_groups.h>\n#include <cub/version.cuh>\n#include <cuda/std/limits>\n"
       "extern \"C\" __global__ void most(int* x) { *x = cuda::std::numeric_limits<int>::max(); "
       "}\n",
       {"most"}},
      "sm_80");
  CHECK_MESSAGE(compilation.ok(), compilation.log);
}

// Enough of an NVRTC to be chosen, and to say that it was.
constexpr const char* fake_nvrtc = R"(
int puts(const char*);
void exit(int);
int nvrtcVersion(int* major, int* minor) { *major = MAJOR; *minor = 1; return 0; }
int nvrtcGetNumSupportedArchs(int* count) { *count = MAJOR == 12 ? 2 : 1; return 0; }
int nvrtcGetSupportedArchs(int* known) { known[0] = 80; if (MAJOR == 12) known[1] = 70; return 0; }
int nvrtcCreateProgram() { puts(MAJOR == 12 ? "twelve" : "thirteen"); exit(0); }
int nvrtcDestroyProgram, nvrtcCompileProgram, nvrtcAddNameExpression, nvrtcGetLoweredName,
    nvrtcGetProgramLogSize, nvrtcGetProgramLog, nvrtcGetCUBINSize, nvrtcGetCUBIN, nvrtcGetPTXSize,
    nvrtcGetPTX;
)";

TEST_CASE("the NVRTC is CUDA_HOME's, unless the driver or the card cannot use it") {
  const Twice twice;
  twice.write("nvrtc.c", fake_nvrtc);
  twice.write("driver.c",
              "int cuDriverGetVersion(int* version) { *version = MAJOR * 1000 + 40; return 0; }");
  succeed(
      twice,
      R"(for n in 12 13; do mkdir -p $n/lib driver$n; c="${CXX:-g++} -x c -shared -fPIC -DMAJOR=$n"
    $c nvrtc.c -o $n/lib/libnvrtc.so.$n && $c driver.c -o driver$n/libcuda.so.1; done
    mkdir broken && cp 13/lib/libnvrtc.so.13 broken/libnvrtc.so.12)");
  const auto compile = [&](const std::string& home, const std::string& loader,
                           const std::string& card) {
    return twice.run("CUDA_HOME=" + home + " LD_LIBRARY_PATH=" + loader +
                     " tilesmith compile twice.yaml n=8 --arch " + card);
  };
  CHECK(compile("12", "driver13:13/lib", "sm_80").out == "twelve\n");
  CHECK(compile("13", "driver13:12/lib", "sm_80").out == "thirteen\n");
  CHECK(compile("13", "driver12:12/lib", "sm_80").out == "twelve\n");
  CHECK(compile("13", "driver13:13/lib:12/lib", "sm_70").out == "twelve\n");
  // `broken` hides an NVRTC 12 that this machine may have.
  CHECK_CONTAINS(
      compile("13", "driver12:13/lib:broken", "sm_80").err,
      "NVRTC 13.1 needs a driver for CUDA 13 (580 or later), and this one is for CUDA 12.4");
  CHECK_CONTAINS(compile("13", "driver13:13/lib:broken", "sm_70").err,
                 "NVRTC 13.1 cannot compile for sm_70");
}

}  // namespace
}  // namespace tilesmith::test
