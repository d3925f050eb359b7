#include "runtime/state.hpp"

#include "tests/common/program.hpp"
#include "tests/common/toolchain.hpp"

namespace tilesmith::test {
namespace {

TEST_SUITE_BEGIN("runtime");

TEST_CASE("a binary's variables are told from its shared memory and the compiler's tables" *
          doctest::skip(!toolchain::cuda_has("bin/nvcc"))) {
  const Sandbox sandbox;
  sandbox.write("k.cu", R"(extern "C" __global__ void k(double* y) {
    __shared__ double tile[32];
    tile[threadIdx.x] = sin(y[1]);
    __syncthreads();
    y[0] = tile[1];
  #ifdef COUNTS
    static unsigned count;
    atomicAdd(&count, 1);
  #endif
  })");
  for (const std::string form : {"-cubin", "-ptx"}) {
    const std::string compile = toolchain::nvcc() + form + " k.cu -o ";
    succeed(sandbox, compile + "without & " + compile + "with -DCOUNTS && wait $!");
    CHECK(!runtime::has_variables(sandbox.read("without")));
    CHECK(runtime::has_variables(sandbox.read("with")));
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
