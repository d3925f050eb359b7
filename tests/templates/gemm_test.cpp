#include <fmt/format.h>

#include <array>

#include "tests/support/program.hpp"

namespace tilesmith::test {
namespace {

TEST_CASE("the portable gemm is right in each memory scheme, reduction, type and layout") {
  const Sandbox sandbox;
  for (const char* variation :
       {"memory_scheme=global      reduction=second_pass dtype=f32 a=row b=col",
        "memory_scheme=global      reduction=last_block  dtype=f16 a=col b=row",
        "memory_scheme=register    reduction=second_pass dtype=f64 a=row b=row",
        "memory_scheme=register    reduction=last_block  dtype=f32 a=col b=col",
        "memory_scheme=shared      reduction=second_pass dtype=f16 a=col b=row",
        "memory_scheme=shared      reduction=last_block  dtype=f64 a=row b=row",
        "memory_scheme=multi_stage reduction=second_pass dtype=f32 a=col b=col",
        "memory_scheme=multi_stage reduction=last_block  dtype=f32 a=row b=col"}) {
    succeed(sandbox, fmt::format("tilesmith tune gemm m=40 n=24 k=136 split_k=4 {} "
                                 "--family portable --device host --trials 2 --timeout 30s",
                                 variation));
    require_no_failed_trial(sandbox, "gemm");
    // With no previous winner to beat, the next winner is audited too.
    succeed(sandbox, "rm tilesmith.db");
  }
}

TEST_CASE("a sample of every gemm family compiles with NVRTC") {
  const Sandbox sandbox;
  constexpr std::array problems{"m=2048 n=2048 k=1024 dtype=f16", "m=16 n=2048 k=8192 dtype=bf16",
                                "m=16 n=16 k=8192 dtype=f16_e4m3", "m=256 n=256 k=512 dtype=f32",
                                "m=256 n=256 k=512 dtype=f64 a=col b=row"};
  for (const std::string& family : family_names("gemm")) {
    if (family == "matrix_core") continue;  // AMD's: the tests of hiprtc compile it.
    std::size_t compiled = 0;
    for (const char* architecture : {"sm_80", "sm_90a"}) {
      for (const char* problem : problems) {
        const std::string arguments =
            fmt::format("gemm {} --family {} --arch {}", problem, family, architecture);
        if (count_variants(sandbox, arguments) == 0) continue;
        compiled += query(sandbox, "tilesmith compile --trials 2 " + arguments).size();
      }
    }
    CHECK_MESSAGE(compiled > 0, "no problem here suits ", family);
  }
}

}  // namespace
}  // namespace tilesmith::test
