// The objective `energy`, from the command line to a fake NVML, on a fake card that runs kernels.
#include "db/schema.hpp"
#include "tests/common/twice.hpp"
#include "tests/tuner/backend/hip/fake_rocm.hpp"

namespace tilesmith::test {
namespace {

// threads=8 is the fastest. threads=2 takes twice as long, at an eighth of the power. threads=4 is
// wrong, and would be the thriftiest.
struct MeteredTwice : Twice {
  MeteredTwice() {
    succeed(*this, toolchain::cxx() + "-shared -fPIC -Wl,-soname,libnvidia-ml.so.1 -o nvml.so " +
                       toolchain::input("tuner/campaign/data/fake_nvml.cpp"));
    write(".env", fake_rocm().environment +
                      "export FAKE_ROCM_GPUS=gfx90a,gfx90a TILESMITH_BUSY_CARD=ignore "
                      "TILESMITH_DEVICE=hip:1 LD_PRELOAD=$PWD/nvml.so");
    plant(R"(const int threads = blockDim.x;
        setenv("FAKE_ROCM_MS", threads == 8 ? "3" : threads == 1 ? "9" : "6", 1);
        draw_watts(threads == 2 ? 100 : threads == 4 ? 10 : 800);
        if (threads == 4) return;)");
    write("plain.cu",
          "#include <stdlib.h>\nextern \"C\" __attribute__((weak)) void draw_watts(int);\n" +
              read("plain.cu"));
  }
};

TEST_SUITE_BEGIN("energy");

TEST_CASE("a slower and thriftier variant wins for energy, beside the winner for time" *
          doctest::skip(no_headers)) {
  const MeteredTwice twice;
  const std::string tune = "tilesmith tune twice.yaml n=16 --strategy exhaustive";
  const Record thrifty = query(twice, tune + " --objective energy").only();
  CHECK(thrifty.at("parameters") == "threads=2");
  CHECK(std::stod(thrifty.at("joules")) == doctest::Approx(0.6).scale(0).epsilon(0.5));
  CHECK_CONTAINS(succeed(twice, "tilesmith export twice --form constants").out, "threads=2");

  CHECK(query(twice, tune).only().at("parameters") == "threads=8");
  CHECK(twice.trials("search").size() == 4);
  succeed(twice, "tilesmith merge tilesmith.db -o merged.db");
  const Records both = query(twice, "tilesmith best --db merged.db");
  CHECK(both.where("objective", "time").only().at("parameters") == "threads=8");
  CHECK(both.where("objective", "energy").only().at("joules") == thrifty.at("joules"));
  CHECK(query(twice, "tilesmith best twice n=32 --objective energy").only().at("parameters") ==
        "threads=2");
  for (const std::string objective : {"", "time", "energy"}) {
    const std::string flag = objective.empty() ? "" : " --objective " + objective;
    const std::string header = succeed(twice, "tilesmith export twice" + flag).out;
    CHECK((header.find("threads=2") != std::string::npos) == (objective == "energy"));
    CHECK((header.find("threads=8") != std::string::npos) == (objective != "energy"));
  }

  const Record benched = query(twice, "tilesmith bench twice.yaml n=16 --objective energy")[0];
  CHECK(std::stod(benched.at("ratio_to_time_winner")) > 2);
  CHECK(std::stod(benched.at("ms")) ==
        doctest::Approx(2 * std::stod(benched.at("time_winner_ms"))));
  CHECK(db::open_existing(twice.path("tilesmith.db")).number("SELECT count(*) FROM comparisons") ==
        0);
}

TEST_CASE("a device with no energy counter is refused by name" * doctest::skip(no_headers)) {
  const MeteredTwice twice;
  const auto refusal = [&](const std::string& setting) {
    const Result result = twice.run(setting + " tilesmith tune twice.yaml n=16 --objective energy");
    CHECK(result.status == 1);
    CHECK(!std::filesystem::exists(twice.path("tilesmith.db")));
    return result.err;
  };
  CHECK_CONTAINS(refusal("FAKE_NVML_NO_COUNTER=1"),
                 "hip:1 (Fake gfx90a) has no energy counter: NVML cannot read the card's energy");
  CHECK_CONTAINS(refusal("TILESMITH_DEVICE=hip:0"), "hip:0 (Fake gfx90a) has no energy counter");
  CHECK_CONTAINS(refusal("TILESMITH_DEVICE=host"), "has no energy counter: it is no GPU");
  CHECK_CONTAINS(twice.run("tilesmith tune twice.yaml n=16 --objective enrgy").err, "energy");
  CHECK(twice.run("tilesmith tune twice.yaml n=16 --objective energy --portfolio 2").status == 2);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
