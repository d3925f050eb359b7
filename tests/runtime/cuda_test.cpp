// The CUDA side of the runtime, as far as it can be tested without a GPU.
#include "generator/export/header.hpp"
#include "tests/common/toolchain.hpp"
#include "tests/generator/workbench.hpp"

namespace tilesmith::test {
namespace {

using toolchain::cuda_has;
using toolchain::cxx_with_cuda;
using toolchain::input;

void write_header(Workbench& bench) {
  bench.load(R"(scratch: {sums: {type: f32, count: n}}
steps:
  - {zero: sums, count: n}
  - launch: first
    grid: [n, 2]
    block: [32, 4]
    cluster: [8, 2]
    shared_bytes: 100000
    arguments:
      - {tensor_map: X, shape: [n, 3], strides: stride, box: [16, 2], swizzle: 64, l2_promotion: 256}
      - sums
      - {i32: -n}
  - launch: second
    grid: 5
    block: 64
    overlap: true
    constant_memory: {taps: {buffer: X, offset: 1, count: n}}
    arguments: [{texture: X, width: n, height: 3, pitch: stride}, Y, {f32: 1.5}]
)");
  const std::string plan = to_notation(bench.first_variant("n=16").plan);
  const std::string image("cubin\0001\"\\?\?/\xFF", 13);
  const auto kernel = [&](const char* architecture, bool general, const std::string& code) {
    return ExportedKernel{"Another card", architecture, "n=16", general,
                          "plain",        architecture, plan,   code};
  };
  bench.folder.write("copy.hpp",
                     launcher_header({"tilesmith::copy",
                                      "cuda",
                                      bench.operation.signature_notation,
                                      {kernel("sm_80", false, "A binary for Ampere"),
                                       kernel("compute_80", true, "// PTX for Ampere"),
                                       kernel("sm_90a", false, image),
                                       kernel("compute_90", true, "//PTX for Hopper")}}));
}

void build_fake_driver(const Sandbox& folder) {
  succeed(folder, cxx_with_cuda() + "-Wno-unused-parameter -shared -fPIC " +
                      input("runtime/data/fake_driver.cpp") + "-o libcuda.so.1");
}

const std::string fake_driver = "LD_LIBRARY_PATH=.:$LD_LIBRARY_PATH ";

std::string declarations() {
  return cxx_with_cuda() + "-std=c++20 -I" + shell_quoted(source_path("")) + " ";
}

TEST_SUITE_BEGIN("runtime");

TEST_CASE("the driver's declarations match cuda.h" * doctest::skip(!cuda_has("include/cuda.h"))) {
  succeed(Sandbox(), declarations() + input("runtime/data/driver_layout.cpp") + "-ldl && ./a.out");
}

TEST_CASE("cuBLAS's declarations match its headers" *
          doctest::skip(!cuda_has("include/cublasLt.h"))) {
  succeed(Sandbox(), declarations() + "-fsyntax-only " + input("runtime/data/cublas_layout.cpp"));
}

TEST_CASE("NPP's declarations match its headers" * doctest::skip(!cuda_has("include/nppdefs.h"))) {
  succeed(Sandbox(), declarations() + "-fsyntax-only " + input("runtime/data/npp_layout.cpp"));
}

TEST_CASE("nvcc compiles a CUDA launcher with no warning" * doctest::skip(!cuda_has("bin/nvcc"))) {
  Workbench bench;
  write_header(bench);
  succeed(bench.folder, toolchain::nvcc() + "-c " + input("runtime/data/cuda_user.cpp"));
}

TEST_CASE("a CUDA launcher makes the driver calls that its plan describes" *
          doctest::skip(!cuda_has("include/cuda_runtime.h"))) {
  Workbench bench;
  write_header(bench);
  const Sandbox& folder = bench.folder;
  succeed(folder, cxx_with_cuda() + input("runtime/data/cuda_user.cpp") + "-o user -ldl");
  build_fake_driver(folder);
  const auto output = [&](const std::string& environment) {
    return folder.run(environment + " ./user").out;
  };
  const std::string launches =
      "fill 0x3000 with 0, 64 bytes, stream 0x40\n"
      "launch first, grid 16,2,1, block 32,4,1, shared 100000, stream 0x40, cluster 8,2,1: "
      "0x107e 0x3000 0xfffffff0\n"
      "copy 0x1004 to 0x9000, 64 bytes, stream 0x40\n"
      "launch second, grid 5,1,1, block 64,1,1, shared 0, stream 0x40, overlap 1: "
      "0x1077 0x2000 0x3fc00000\n"
      "ok\n";
  const std::string moved_launches =
      "fill 0x33000 with 0, 64 bytes, stream 0x40\n"
      "move the map to 0x11000\n"
      "launch first, grid 16,2,1, block 32,4,1, shared 100000, stream 0x40, cluster 8,2,1: "
      "0x1107e 0x33000 0xfffffff0\n"
      "copy 0x11004 to 0x9000, 64 bytes, stream 0x40\n"
      "texture 0x11000 of floats, 16x3, pitch 128\n"
      "launch second, grid 5,1,1, block 64,1,1, shared 0, stream 0x40, overlap 1: "
      "0x11077 0x22000 0x3fc00000\n"
      "ok\n";
  // The second call repeats the first, and prepares nothing.
  CHECK(output(fake_driver) ==
        "enter the primary context\n"
        "load 63 75 62 69 6e 00 31 22 5c 3f 3f 2f ff\n"
        "first may have 100000 shared bytes\n"
        "first may have large clusters\n"
        "map 0x1000 of 32 bits, shape 16,3, stride 128, box 16,2, swizzle 64, promotion 256\n"
        "texture 0x1000 of floats, 16x3, pitch 128\n"
        "give the graph a user object\n" +
            launches + launches + moved_launches + "exact: plain sm_90a\n");

  CHECK_CONTAINS(output(fake_driver + "FAIL=cuInit"), "no_device: planted failure");
  CHECK_CONTAINS(output(fake_driver + "FAIL=cuModuleLoadData"),
                 "launch_failed: loading the binary");
  CHECK_CONTAINS(output(fake_driver + "FAIL=cuLaunchKernelEx"),
                 "launch_failed: launching: planted");

  const std::string sliced = output(fake_driver + "SLICE=1");
  CHECK_CONTAINS(sliced, "load 2f 2f 20");  // The last resort has been tried too.
  CHECK_CONTAINS(sliced, "launch_failed: the device has no room for a cluster of first");
  CHECK(sliced.find("fill") == std::string::npos);

  // The same program on other cards.
  for (const auto& [card, image, choice] :
       {std::tuple{"MAJOR=8", "load 41 20 62", "exact: plain sm_80"},
        {"MAJOR=8 MINOR=9", "load 2f 2f 20", "untuned: plain compute_80"},
        {"MAJOR=12", "load 2f 2f 50", "untuned: plain compute_90"}}) {
    const std::string text = output(fake_driver + card);
    CHECK_CONTAINS(text, image);
    CHECK_CONTAINS(text, moved_launches + choice);
  }
  CHECK_CONTAINS(output(fake_driver + "MAJOR=7 MINOR=5"),
                 "no_kernel: there is no copy kernel for sm_75");
  // The machine's own driver, if it has one.
  CHECK_CONTAINS(output("CUDA_VISIBLE_DEVICES="), "no_device: ");
}

TEST_CASE("a CUDA launcher fills variables, and declines a cooperative grid that is too large" *
          doctest::skip(!cuda_has("include/cuda_runtime.h"))) {
  Workbench bench;
  bench.load(R"(steps:
  - launch: first
    grid: 2 * sm_count + 1
    block: 512
    cooperative: true
    variables: {where: Y, odd: {bytes: "010203040506"}}
    arguments: [null, {int2: [1, 2]}, {bytes: "78563412"}]
)");
  const std::string fitting = to_notation(bench.first_variant("n=16").plan);
  const std::string image = "A binary, long enough to print";
  const Sandbox& folder = bench.folder;
  folder.write(
      "copy.hpp",
      launcher_header({"tilesmith::copy",
                       "cuda",
                       bench.operation.signature_notation,
                       {{"Fake", "sm_90a", "n=16", false, "plain", "crowded",
                         with_edit(fitting, "(block 512)", "(block 1024)"), image},
                        {"Fake", "sm_90a", "n=16", true, "plain", "fitting", fitting, image}}}));
  succeed(folder, cxx_with_cuda() + input("runtime/data/cuda_user.cpp") + "-o user -ldl");
  build_fake_driver(folder);
  const std::string output = folder.run(fake_driver + "./user").out;
  for (const std::string y : {"0x2000", "0x22000"}) {
    CHECK_CONTAINS(
        output,
        "fill 0xa000 with " + y +
            ", 1 word(s), stream 0x40\n"
            "fill 0xa004 with 0, 1 word(s), stream 0x40\n"
            "fill 0xb003 with 1, 1 bytes, stream 0x40\n"
            "fill 0xb004 with 0x5040302, 1 word(s), stream 0x40\n"
            "fill 0xb008 with 6, 1 bytes, stream 0x40\n"
            "launch first, grid 265,1,1, block 512,1,1, shared 0, stream 0x40, cooperative 1: "
            "0 0x200000001 0x12345678\nok\n");
  }
  CHECK_CONTAINS(output, "general: plain fitting");
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
