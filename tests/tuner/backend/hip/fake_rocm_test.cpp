// The hip back end's whole path, on a fake ROCm that runs kernels on the CPU.
#include <fmt/format.h>

#include "tests/common/twice.hpp"
#include "tests/tuner/backend/hip/fake_rocm.hpp"

namespace tilesmith::test {
namespace {

using toolchain::input;

TEST_SUITE_BEGIN("hip");

TEST_CASE("devices lists the AMD GPUs that are visible" * doctest::skip(no_headers)) {
  const auto listed = [](const std::string& visible) {
    return query(Sandbox(), fake_rocm().environment + "FAKE_ROCM_GPUS=gfx90a,gfx942,gfx1100 " +
                                visible + " tilesmith devices");
  };
  const Records all = listed("");
  CHECK(all.values("device") == std::set<std::string>{"hip:0", "hip:1", "hip:2", "host"});
  CHECK(all[0].at("cache_mib") == "1");
  CHECK(all[1].at("cache_mib") == "256");
  CHECK(all[1].at("architecture") == "gfx942");
  CHECK(all[1].at("sm_count") == "1");
  CHECK(all[1].at("driver") == "HIP 6.3.42134");

  const Records one = listed("ROCR_VISIBLE_DEVICES=1,2 HIP_VISIBLE_DEVICES=1");
  CHECK(one.size() == 2);
  CHECK(one.where("device", "hip:0").only().at("name") == "Fake gfx1100");
}

TEST_CASE("an AMD GPU that cannot be used is refused with the reason" * doctest::skip(no_headers)) {
  const auto refusal = [](const std::string& setting, const std::string& device) {
    const Result result = Sandbox().run(fake_rocm().environment + setting +
                                        " tilesmith tune gemm m=1 n=1 k=1 --device " + device);
    CHECK(result.status == 1);
    return result.err;
  };
  CHECK_CONTAINS(refusal("", "hip:1"), "the driver sees 1 GPU(s)");
  CHECK_CONTAINS(refusal("HIP_VISIBLE_DEVICES=", "hip"), "no ROCm-capable device");
  CHECK_CONTAINS(refusal("FAKE_ROCM_GPUS=gfx803", "hip"), "does not know the architecture gfx803");
  CHECK_CONTAINS(refusal("FAKE_ROCM_GPUS=gfx1201", "hip"),
                 "does not know gfx1201: use a later ROCm");
}

void tune_gemm(const Sandbox& sandbox) {
  const std::string skinny = "gemm m=16 n=64 k=2048";
  // With no --device.
  const std::string tune = fake_rocm().environment + "tilesmith tune --trials 1 --timeout 30s ";
  succeed(sandbox, tune + skinny + " --family matrix_core split_k=4 reduction=last_block");
  succeed(sandbox, tune + "gemm m=64 n=64 k=128 --family portable memory_scheme=shared");
  require_no_failed_trial(sandbox, "gemm");
}

TEST_CASE("gemm is timed beside hipBLAS" * doctest::skip(no_blas_headers)) {
  const Sandbox sandbox;
  const std::string& environment = fake_rocm().environment;
  tune_gemm(sandbox);
  // The fake's clock gives a launch 50 ms and the zeroing before it 1, so the time shows what
  // lay between the events. A baseline whose result is wrong draws a remark.
  const std::string bench = "tilesmith bench gemm m=16 n=56 k=1536";
  const Record times = query(sandbox, environment + "2>remarks " + bench).at(0);
  CHECK(times.at("ms") == "51.0");
  CHECK(times.at("vendor_default_ms") == "153.0");
  CHECK(times.at("vendor_best") == "hipBLASLt #2");
  CHECK(times.at("ratio") == "2.0");
  const Record alone =
      query(sandbox, environment + "2>>remarks FAKE_ROCM_DECLINES=1 " + bench).at(0);
  CHECK(alone.at("vendor_best") == "hipBLAS");
  CHECK(sandbox.read("remarks").find("outside the tolerance") == std::string::npos);
}

TEST_CASE("gemm is tuned and exported on AMD" * doctest::skip(no_headers)) {
  const Sandbox sandbox;
  const std::string& environment = fake_rocm().environment;
  tune_gemm(sandbox);
  succeed(sandbox, environment + "tilesmith export gemm -o gemm.hpp");
  fake_rocm().check_program(sandbox, {"gemm_program.cu", "gemm_second_unit.cu"});
  CHECK_CONTAINS(sandbox.run(environment + "FAKE_ROCM_GPUS=gfx1100 ./program").err,
                 "no gemm kernel for gfx1100");
}

TEST_CASE("matrix_core keeps f16's subnormals on gfx90a" * doctest::skip(no_headers)) {
  const Sandbox sandbox;
  succeed(sandbox, "cp " + shell_quoted(source_path("templates/gemm")) + R"(/* . &&
      sed -i 's/A: {uniform: .-1, 1.}/A: {uniform: [-0.00006, 0.00006]}/' operation.yaml &&
      grep -q 0.00006 operation.yaml)");
  succeed(sandbox, fake_rocm().environment +
                       "tilesmith tune operation.yaml m=16 n=16 k=32 --family matrix_core "
                       "--trials 1 --timeout 30s");
  require_no_failed_trial(sandbox, "gemm");
}

TEST_CASE("each kind of step runs on a second AMD GPU, and in a header" *
          doctest::skip(no_headers)) {
  const Sandbox sandbox;
  const std::string tune =
      fake_rocm().environment +
      "FAKE_ROCM_GPUS=gfx1100,gfx90a tilesmith tune --trials 1 --device hip:1 ";
  succeed(sandbox, tune + input("gpu/data/scan/operation.yaml") + "n=1000");
  succeed(sandbox,
          tune + input("gpu/data/blur/operation.yaml") + "height=16 width=64 source=texture");
  for (const std::string operation : {"scan", "blur"}) {
    require_no_failed_trial(sandbox, operation);
    succeed(sandbox, fmt::format("tilesmith export {0} -o {0}.hpp", operation));
  }
  fake_rocm().check_program(sandbox, {"vocabulary_program.cu"});
}

TEST_CASE("calls at once share no state on AMD" * doctest::skip(no_headers)) {
  const Sandbox sandbox;
  succeed(sandbox, fake_rocm().environment + "tilesmith tune " +
                       input("gpu/data/stateful/scale.yaml") + "SPACE=1");
  require_no_failed_trial(sandbox, "scale");
  succeed(sandbox, "tilesmith export scale -o scale.hpp");
  fake_rocm().check_program(sandbox, {"at_once_program.cu"});
}

TEST_CASE("a wrong kernel is caught on AMD" * doctest::skip(no_headers)) {
  const Sandbox sandbox;
  const Result result =
      sandbox.run(fake_rocm().environment + "tilesmith tune gemm m=32 n=24 k=256 dtype=f32 " +
                  "fault=short_sum --family " + input("gpu/data/planted/planted.yaml"));
  CHECK(result.status == 1);
  CHECK_CONTAINS(result.err, "elements of C are wrong");
}

TEST_CASE("each visible model gets a winner, though a card breaks" * doctest::skip(no_headers)) {
  const Twice twice;
  twice.plant(R"(const char* fuse = getenv("FAKE_ROCM_FUSE");
    if (strcmp(fuse, "broken-card-2") != 0 && rename("break-once", fuse) == 0) __builtin_trap();)");
  twice.write("plain.cu", "#include <stdlib.h>\n#include <string.h>\n" + twice.read("plain.cu"));
  twice.write("break-once", "");
  const Result result =
      succeed(twice, fake_rocm().environment +
                         "FAKE_ROCM_GPUS=gfx90a,gfx942,gfx90a,gfx1100 HIP_VISIBLE_DEVICES=0,2,3 "
                         "tilesmith tune twice.yaml n=8 threads=1 --timing warm --device all");
  CHECK_CONTAINS(result.err, "goes to another card");
  CHECK_CONTAINS(result.err, "takes no more problems");
  require_no_failed_trial(twice, "twice");
  CHECK(query(twice, "tilesmith best").values("architecture") ==
        std::set<std::string>{"gfx1100", "gfx90a"});
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
