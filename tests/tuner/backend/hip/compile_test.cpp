// What can be shown of the hip back end with ROCm's real headers and compiler, and no GPU.
#include <fmt/format.h>

#include "generator/manifest/operation.hpp"
#include "tests/common/program.hpp"
#include "tests/common/toolchain.hpp"
#include "tests/tuner/backend/hip/rocm.hpp"
#include "tuner/backend/hip/hip.hpp"
#include "tuner/worker/harness.hpp"

namespace tilesmith::test {
namespace {

using toolchain::input;

std::string declarations() {
  return toolchain::cxx() + rocm::include_flags() + "-std=c++20 -I" +
         shell_quoted(source_path("")) + " ";
}

// `tilesmith compile`, for the given architecture and further arguments.
std::string compile(const std::string& architecture, const std::string& arguments) {
  return fmt::format("ROCM_PATH={} tilesmith compile --arch {} {}", shell_quoted(rocm::path()),
                     architecture, arguments);
}

// The tuner's own programs are no families, so each is given to `compile` as if it were one.
std::string as_family(const Sandbox& sandbox, const std::string& name, const Source& source) {
  sandbox.write(name + ".cu", source.text);
  std::string steps;
  for (const std::string& kernel : source.kernels) {
    steps += fmt::format("{{launch: {}, grid: 1, block: 1}}, ", kernel);
  }
  sandbox.write(name + ".yaml",
                fmt::format("{{family: {0}, template: {0}.cu, steps: [{1}]}}", name, steps));
  return " --family " + name + ".yaml";
}

const bool no_hiprtc = !rocm::has("lib/libhiprtc.so");

TEST_SUITE_BEGIN("hip");

TEST_CASE("HIP's declarations match ROCm's headers" *
          doctest::skip(!rocm::has("include/amd_comgr"))) {
  succeed(Sandbox(),
          declarations() + input("tuner/backend/hip/data/hip_layout.cpp") + "-ldl && ./a.out");
}

TEST_CASE("hipBLAS's declarations match its headers" *
          doctest::skip(!rocm::has("include/hipblaslt"))) {
  succeed(Sandbox(),
          declarations() + "-fsyntax-only " + input("tuner/backend/hip/data/hipblas_layout.cpp"));
}

TEST_CASE("hiprtc compiles every family that suits a chip, and the tuner's own kernels" *
          doctest::skip(no_hiprtc)) {
  const Operation gemm = load_operation("gemm");
  for (const auto& [architecture, key] :
       {std::pair{"gfx90a", "m=256 n=256 k=512 dtype=f64 a=col b=row"},
        std::pair{"gfx942", "m=16 n=2048 k=8192 dtype=f16 a=row b=col"},
        std::pair{"gfx1100", "m=64 n=64 k=8192 dtype=f16_e4m3 a=row b=row"}}) {
    const Sandbox sandbox;
    const std::string problem = fmt::format("gemm {}", key);
    INFO(problem);
    const Records variants = query(sandbox, compile(architecture, problem + " --trials 4"));
    CHECK(variants.values("family") == (architecture == std::string("gfx1100")
                                            ? std::set<std::string>{"portable"}
                                            : std::set<std::string>{"matrix_core", "portable"}));
    for (const Record& variant : variants) {
      CHECK(std::stoi(variant.at("registers")) > 0);
      // The second pass has 256 times four sums.
      CHECK(variant.at("shared_bytes") ==
            (problem.find("f64") != std::string::npos ? "8192" : "4096"));
    }

    const BuildContext context{&gemm.signature, problem_from_key(gemm.signature, key),
                               typical_target(architecture, "")};
    const std::string own =
        as_family(sandbox, "harness", harness_source()) +
        as_family(sandbox, "reference", instantiate(gemm.reference, {}, context).source) +
        as_family(sandbox, "ceiling", instantiate(gemm.ceiling->program, {}, context).source);
    CHECK(query(sandbox, compile(architecture, problem + own + " --trials 3")).size() == 3);
  }
}

TEST_CASE("hiprtc compiles the other matrix instructions" * doctest::skip(no_hiprtc)) {
  for (const auto& [architecture, type] :
       {std::pair{"gfx942", "bf16"}, std::pair{"gfx942", "f32"}, std::pair{"gfx90a", "f16"}}) {
    const std::string variant =
        fmt::format("gemm m=16 n=64 k=256 dtype={} --family matrix_core --trials 1", type);
    CHECK(query(Sandbox(), compile(architecture, variant)).size() == 1);
  }
}

TEST_CASE("textures are left out where a chip has none" * doctest::skip(no_hiprtc)) {
  const Sandbox sandbox;
  const std::string blur = input("gpu/data/blur/operation.yaml") + "height=16 width=64";
  using Words = std::set<std::string>;
  CHECK(query(sandbox, compile("gfx90a", blur)).values("source") == Words{"global", "texture"});
  CHECK(query(sandbox, compile("gfx942", blur)).values("source") == Words{"global"});
  CHECK_CONTAINS(sandbox.run("tilesmith space " + blur + " source=texture --arch gfx942").err,
                 "direct is left out: no variant meets has_textures");
}

TEST_CASE("hiprtc's errors name the template's line, or the missing kernel" *
          doctest::skip(no_hiprtc)) {
  const Sandbox sandbox;
  const auto failure = [&](const std::string& text) {
    const std::string family = as_family(sandbox, "own", {text, {"wanted"}});
    const Result result = sandbox.run(compile("gfx90a", "gemm m=1 n=1 k=1" + family));
    CHECK(result.status == 1);
    return result.err;
  };
  CHECK_CONTAINS(failure("\nint x = misspelt;\n"), "own.cu:2:9: error");
  CHECK_CONTAINS(failure("extern \"C\" __global__ void unwanted() {}\n"), "kernel named wanted");
}

TEST_CASE("an unknown AMD architecture is bad input") {
  const Result result = Sandbox().run("tilesmith compile gemm m=16 n=16 k=16 --arch gfx943");
  CHECK(result.status == 2);
  CHECK_CONTAINS(result.err, "did you mean 'gfx942'?");
}

TEST_CASE("resources are the largest of any kernel's") {
  const db::Resources resources = read_resource_remarks(
      "remark: Function Name: a\nremark:  VGPRs: 100\nremark:  AGPRs: 0\n"
      "remark:  SGPRs Spill: 9\nremark:  VGPRs Spill: 3\nremark:  LDS Size [bytes/block]: 1\n"
      "remark: Function Name: b\nremark:  VGPRs: 60\nremark:  AGPRs: 64\n"
      "remark:  VGPRs Spill: 0\nremark:  LDS Size [bytes/block]: 4096\n");
  CHECK(resources.registers == 124);
  CHECK(resources.spill_bytes == 12);
  CHECK(resources.shared_bytes == 4096);
}

TEST_CASE("matrix_core is right on the host, with its instruction emulated") {
  const Sandbox sandbox;
  // The manifest itself asks for a chip, so that tuning on the host spends no time on emulation.
  succeed(sandbox, "cp " + shell_quoted(source_path("templates/gemm")) + R"(/* . &&
      sed 's/gfx in/gfx not in/; s/^family: .*/family: emulated/' matrix_core.yaml >emulated.yaml)");
  for (const char* variation :
       {"dtype=f16 a=row b=col memory_scheme=shared reduction=last_block",
        "dtype=bf16 a=col b=row memory_scheme=multi_stage reduction=last_block",
        "dtype=f32 a=col b=col memory_scheme=shared reduction=second_pass",
        "dtype=f64 a=row b=row memory_scheme=multi_stage reduction=second_pass"}) {
    succeed(sandbox, fmt::format("tilesmith tune gemm m=24 n=40 k=72 split_k=2 warps_n=2 {} "
                                 "--family emulated.yaml --device host --trials 1 --timeout 30s",
                                 variation));
  }
  require_no_failed_trial(sandbox, "gemm");
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
