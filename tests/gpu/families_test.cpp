#include <fmt/format.h>

#include "tests/common/program.hpp"

namespace tilesmith::test {
namespace {

constexpr const char* gpu_campaign = R"(operation: gemm
problems:
  - {m: 16, n: 2048, k: 4096, dtype: f16}
  - {m: 2048, n: 2048, k: 1024, dtype: f16}
  - {m: 520, n: 392, k: 1000, dtype: bf16, a: col, b: row}
  - {m: 16, n: 16, k: 8192, dtype: f16_e4m3}
  - {m: 257, n: 129, k: 515, dtype: f32, b: row, beta: 1}
  - {m: 200, n: 300, k: 1100, dtype: f32_split, a: col}
  - {m: 256, n: 256, k: 512, dtype: f64}
)";

constexpr const char* host_campaign = "{operation: gemm, problems: {m: 16, n: 32, k: 256}}";

void every_family(const std::string& device) {
  const Sandbox sandbox;
  sandbox.write("campaign.yaml", device == "host" ? host_campaign : gpu_campaign);
  const std::string campaign = "campaign.yaml --device " + device;
  std::vector<std::string> families = family_names("gemm");
  std::erase_if(families, [&](const std::string& family) {
    return count_variants(sandbox, campaign + " --family " + family) == 0;
  });
  REQUIRE(!families.empty());

  // Random search takes the families in turns.
  const Records winners =
      query(sandbox, fmt::format("tilesmith tune {} --strategy random --trials {}", campaign,
                                 3 * families.size()));
  const Records trials = query(sandbox, "tilesmith trials gemm").where("stage", "search");
  for (const std::string& family : families) {
    CHECK_MESSAGE(!trials.where("family", family).empty(), family);
  }
  require_no_failed_trial(sandbox, "gemm");

  const Records times = query(sandbox, "tilesmith bench " + campaign);
  CHECK(times.where("match", "exact").size() == winners.size());
  CHECK(std::stod(times.where("problem", "geometric mean").only().at("of_floor")) > 0);
  CHECK(times.at(0).at("ratio").empty() == (device == "host"));
}

TEST_ON_EACH_DEVICE("every gemm family passes its checks and bench times the winners", every_family)

}  // namespace
}  // namespace tilesmith::test
