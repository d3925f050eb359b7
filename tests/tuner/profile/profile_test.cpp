#include <cmath>
#include <sstream>

#include "tests/common/toolchain.hpp"
#include "tests/common/twice.hpp"
#include "tests/tuner/backend/hip/fake_rocm.hpp"
#include "tuner/compile/build.hpp"

namespace tilesmith::test {
namespace {

using toolchain::input;

const std::string profile = "tilesmith profile --device host twice.yaml ";

TEST_SUITE_BEGIN("profile");

TEST_CASE("profile runs the winner or a named variant, and only inside ranges") {
  const Twice twice;
  succeed(twice, toolchain::cxx() + "-shared -fPIC -o libnvtx3interop.so.1 " +
                     input("tuner/profile/data/nvtx.cpp"));
  twice.plant("if (i == 0 && n == 24) printf(\"%d\", (int)blockDim.x);");
  const auto timeline = [&](const std::string& arguments) {
    return succeed(twice, "CUDA_HOME= LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH " + profile + arguments)
        .out;
  };
  CHECK(timeline("n=24 threads=4 --calls 1") == "warm-up(twice(4))tilesmith(twice(4))");
  CHECK_CONTAINS(twice.run(profile + "n=24").err, "no such database");
  twice.tune("n=16 threads=8");
  CHECK(timeline("n=24 --calls 2") == "warm-up(twice(8))tilesmith(twice(8))tilesmith(twice(8))");

  CHECK_CONTAINS(twice.run(profile + "n=24 --family plain").err,
                 "4 variants match; name one in full, as in --family plain threads=1");
  CHECK_CONTAINS(twice.run(profile + "n=20 threads=8").err, "n % threads == 0");

  twice.write("c.yaml", "{operation: twice.yaml, problems: {n: 24, dtype: [f64, f32]}}");
  const Result campaign = twice.run("tilesmith profile c.yaml --device host --calls 0");
  CHECK(campaign.status == 1);
  CHECK_CONTAINS(campaign.err, "n=24 dtype=f64: no current winner");
  CHECK(campaign.out == "8");
}

TEST_CASE("on AMD the ranges are ROCTX's, from either library" * doctest::skip(no_headers)) {
  for (const std::string library : {"librocprofiler-sdk-roctx.so.1", "libroctx64.so.4"}) {
    const Twice twice;
    succeed(twice,
            toolchain::cxx() +
                "-DnvtxRangePushA=roctxRangePushA -DnvtxRangePop=roctxRangePop -shared -fPIC -o " +
                library + " " + input("tuner/profile/data/nvtx.cpp"));
    const std::string command =
        "LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH tilesmith profile twice.yaml n=8 threads=4 --device "
        "hip --calls 1";
    CHECK_MESSAGE(succeed(twice, fake_rocm().environment + command).out ==
                      "warm-up(twice())tilesmith(twice())",
                  library);
  }
}

TEST_CASE("profile --counters runs itself under ncu, and reads its page") {
  const Twice twice;
  const std::string counters =
      "PATH=$(dirname " + input("tuner/profile/data/ncu") + "):$PATH " + profile + "--counters ";
  const Record row = query(twice, counters + "n=16 threads=8 --timing warm").only();
  CHECK(row.at("kernel") == "twice");
  CHECK(std::stod(row.at("ms")) == doctest::Approx(0.0025));
  CHECK(std::stod(row.at("achieved_occupancy")) == doctest::Approx(0.5));
  CHECK(std::stod(row.at("shared_load_gb_per_s")) == doctest::Approx(128));
  CHECK(row.at("dram_gb_per_s").empty());
  for (const char* option :
       {"--clock-control=none", "--cache-control=none", "--nvtx-include=tilesmith/"}) {
    CHECK_CONTAINS(twice.read("ncu-options"), option);
  }

  const Result failed = twice.run(counters + "n=20 threads=8");
  CHECK(failed.status == 1);
  CHECK_CONTAINS(failed.err, "no such variant");
  CHECK_CONTAINS(failed.err, "==ERROR==");
  CHECK_CONTAINS(
      twice.run("PATH=$(dirname $(command -v tilesmith)) " + profile + "--counters n=8 threads=8")
          .err,
      "ncu on the PATH");
}

TEST_CASE("occupancy is limited by warps, blocks, registers or shared memory") {
  const auto of = [](unsigned threads, Integer registers, unsigned shared, const Target& target) {
    return occupancy({.block = {threads, 1, 1}, .shared_bytes = shared}, {registers}, target);
  };
  const Target hopper{"cuda", "sm_90a"};
  CHECK(of(768, 16, 0, hopper) == 48.0 / 64);
  CHECK(of(32, 16, 0, hopper) == 32.0 / 64);
  CHECK(of(384, 168, 0, hopper) == 12.0 / 64);
  CHECK(of(128, 32, 114 << 10, hopper) == 4.0 / 64);
  CHECK(!of(128, 32, 0, {"host", "x86_64"}));
}

TEST_CASE("occupancy agrees with the toolkit's calculator" *
          doctest::skip(!toolchain::cuda_has("include/cuda_occupancy.h"))) {
  std::ostringstream cases;
  for (const auto& [arch, most_threads, shared_kib] : {std::array{75, 1024, 64},
                                                       {80, 2048, 164},
                                                       {86, 1536, 100},
                                                       {89, 1536, 100},
                                                       {90, 2048, 228}}) {
    const Target target = typical_target("sm_" + std::to_string(arch), "");
    for (const unsigned threads : {1, 32, 96, 160, 256, 384, 1024}) {
      for (const Integer registers : {16, 33, 64, 72, 168, 255}) {
        for (const unsigned shared : {0, 7000, 32668, 32669, 60000}) {
          const double share = *occupancy({.block = {threads, 1, 1}, .shared_bytes = shared},
                                          {registers, 0, 100}, target);
          cases << arch << ' ' << most_threads << ' ' << shared_kib << ' ' << threads << ' '
                << registers << ' ' << shared << ' ' << std::lround(share * most_threads / 32)
                << '\n';
        }
      }
    }
  }
  const Sandbox sandbox;
  sandbox.write("cases", cases.str());
  CHECK(succeed(sandbox, toolchain::cxx_with_cuda() +
                             input("tuner/profile/data/occupancy_agreement.cpp") +
                             "&& ./a.out <cases")
            .out == "1050\n");
}

TEST_CASE("each trial on a GPU has its occupancy" * doctest::test_suite("gpu") *
          doctest::skip(gpu_backend() != "cuda")) {
  const Twice twice;
  succeed(twice, "tilesmith tune twice.yaml n=16 --strategy exhaustive --device cuda");
  for (const Record& trial : query(twice, "tilesmith trials twice")) {
    if (trial.at("stage") == "ptx") continue;  // It has no registers until a driver compiles it.
    CHECK(std::stod(trial.at("occupancy")) >= 1.0 / 3);  // Blocks of one warp: 16 of 48 at least.
    CHECK(std::stod(trial.at("occupancy")) <= 0.5);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
