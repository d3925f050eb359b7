#include <fmt/format.h>

#include "tests/common/program.hpp"
#include "tests/common/toolchain.hpp"
#include "tests/tuner/backend/hip/rocm.hpp"

namespace tilesmith::test {
namespace {

std::string tune(const std::string& device, const std::string& arguments) {
  return fmt::format("tilesmith tune apsp --device {} --timeout 30s {}", device, arguments);
}

void every_family(const std::string& device) {
  const Sandbox sandbox;
  const bool host = device == "host";
  const std::string size = host ? "V=72 --trials 1 " : "V=1500 --trials 6 ";
  for (const char* choice :
       {"bits=32 --family portable", "bits=32 --family blocked block_size=64 load_amount=4"}) {
    succeed(sandbox, tune(device, size + choice));
    require_no_failed_trial(sandbox, "apsp");
    // With no previous winner to beat, the next winner is audited too.
    succeed(sandbox, "rm tilesmith.db");
  }
}

void heavy_chain(const std::string& device) {
  const Sandbox sandbox;
  const bool cuda = device == "cuda";
  succeed(sandbox, tune(device, "V=136 bits=16 --family blocked block_size=64 --trials 1"));
  require_no_failed_trial(sandbox, "apsp");
  succeed(sandbox, "tilesmith export apsp -o apsp.hpp");
  std::string build = cuda ? toolchain::nvcc() : toolchain::cxx() + "-x c++ ";
  build += toolchain::input("gpu/data/apsp_program.cu") + "-ldl ";
  if (device == "hip") build += rocm::include_flags() + rocm::link_flags(rocm::path());
  CHECK(succeed(sandbox, build + "&& ./a.out").out == "all right\n");
}

TEST_ON_EACH_DEVICE("every apsp family passes its checks", every_family)
TEST_ON_EACH_DEVICE("an apsp header is exact on chains too heavy for 16 bits", heavy_chain)

TEST_CASE("apsp's families compile with NVRTC") {
  const Sandbox sandbox;
  for (const char* choice : {"--arch sm_90a --family blocked memory_scheme=async split_adds=4",
                             "--arch sm_75 --family blocked memory_scheme=global"}) {
    const std::string command = "tilesmith compile apsp V=2000 --trials 1 thread_m=4 thread_n=4 ";
    CHECK(query(sandbox, command + "unroll=2 " + choice).only().at("outcome") == "ok");
  }
}

TEST_CASE("apsp's families compile with hiprtc" * doctest::skip(!rocm::has("lib/libhiprtc.so"))) {
  const Sandbox sandbox;
  for (const std::string& family : family_names("apsp")) {
    const std::string command = fmt::format(
        "ROCM_PATH={} tilesmith compile apsp V=2000 --arch gfx942 --trials 1 thread_m=4 --family "
        "{}",
        shell_quoted(rocm::path()), family);
    CHECK(query(sandbox, command).only().at("outcome") == "ok");
  }
}

}  // namespace
}  // namespace tilesmith::test
