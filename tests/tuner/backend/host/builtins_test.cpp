#include "generator/manifest/sources.hpp"
#include "support/files.hpp"
#include "tests/common/program.hpp"

namespace tilesmith::test {
namespace {

// The reference says that no claim fails, so a wrong result names the line of one that does.
constexpr const char* claims_manifest = R"(
template: claims.cu
awkward_calls: []
buffers:
  ones: {type: f32, columns: 128, fill: 1}
  lines: {type: i32, columns: 64, output: true}
steps:
  - {launch: claims, grid: 1, block: [16, 4], shared_bytes: 256, arguments: [ones, lines]}
reference:
  template: none.cu
  steps: [{launch: none, grid: 1, block: 64, arguments: [lines]}]
)";

Result tune_claims(const std::string& source, const std::string& device) {
  const Sandbox folder;
  folder.write("claims.yaml", claims_manifest);
  folder.write("claims.cu", source);
  folder.write("none.cu",
               "__global__ void none(int* lines) { lines[threadIdx.x] = threadIdx.x; }\n");
  return folder.run("tilesmith tune claims.yaml --device " + device);
}

std::string all_claims() {
  return read_file(source_path("tests/tuner/backend/host/data/builtins.cu"));
}

void builtins_agree(const std::string& device) {
  const Result result = tune_claims(all_claims(), device);
  CHECK_MESSAGE(result.status == 0, result.err);
}

TEST_CASE("a GPU agrees with the claims that the host is held to" * doctest::test_suite("gpu") *
          doctest::skip(gpu_backend() != "cuda")) {
  builtins_agree("cuda");
}

TEST_CASE("the host's vectors, intrinsics, warp functions and atomics are as in CUDA") {
  builtins_agree("host");
}

TEST_CASE("a shuffle from a lane that took no part shows on the host") {
  const Result result = tune_claims(R"(
      __global__ void claims(const float*, int* lines) {
        const int thread = threadIdx.y * 16 + threadIdx.x;
        lines[thread] = thread + (thread < 16 ? __shfl_down_sync(~0U, 0, 1) : 0);
        __syncthreads();
      })",
                                    "host");
  CHECK(result.status == 1);
  CHECK_CONTAINS(result.err, "[0, 15] is 14, not 15");
}

TEST_CASE("a source may have its own vector types and intrinsics for the host") {
  const Result result = tune_claims(R"(
      struct float2 { float x, y; };
      inline float __saturatef(float) { return 0; }
      __global__ void claims(const float* ones, int* lines) {
        const int thread = threadIdx.y * 16 + threadIdx.x;
        lines[thread] = thread + __saturatef(float2{ones[0], 0}.x);
      })",
                                    "host");
  CHECK_MESSAGE(result.status == 0, result.err);
}

TEST_CASE("the host's element types and built-ins compile with g++ 12 for aarch64" *
          doctest::skip(!is_there("/usr/bin/aarch64-linux-gnu-g++-12"))) {
  const auto assembly = [](const std::string& header, const std::string& code) {
    const Sandbox folder;
    SourceFiles files;
    folder.write("kernel.cu", "#include \"tilesmith/host_shim.cuh\"\n#include \"tilesmith/" +
                                  header + "\"\n" + code);
    folder.write("all.cpp", load_template(folder.path("kernel.cu"), {}, files));
    return succeed(folder, "aarch64-linux-gnu-g++-12 -std=c++17 -DTILESMITH_HOST -S -o - all.cpp")
        .out;
  };
  CHECK_CONTAINS(assembly("prelude.cuh", "float f(float x) { return tilesmith::f16(x); }"), "fcvt");
  CHECK_CONTAINS(assembly("host/builtins.cuh",
                          "float f(char2 x) { return __shfl_sync(~0U, rsqrtf(x.y), 0); }"),
                 "exchange");
}

}  // namespace
}  // namespace tilesmith::test
