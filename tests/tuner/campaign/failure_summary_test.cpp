// What `tune` says of its failed trials.
#include <fmt/format.h>

#include "tests/common/twice.hpp"
#include "tuner/campaign/stages.hpp"

namespace tilesmith::test {
namespace {

// Of a space in which each variant fails for the reason that `fault` gives, if any.
template <class Fault>
std::string summary_of(Fault fault) {
  std::vector<db::Trial> failures;
  std::vector<db::Trial> passed;
  for (const int x : {16, 32, 64, 128}) {
    for (const int y : {4, 8, 16, 32}) {
      for (const std::string mode : {"plain", "fast"}) {
        const std::string reason = fault(x, y, mode);
        (reason.empty() ? passed : failures)
            .push_back({.family = "k",
                        .parameters = fmt::format("x={} y={} mode={}", x, y, mode),
                        .outcome = db::Outcome::wrong_result,
                        .reason = reason});
      }
    }
  }
  return summarize_failures(failures, passed);
}

TEST_SUITE_BEGIN("campaign");

TEST_CASE("failures are explained by values, bounds and products of parameters") {
  const std::string product = summary_of([](int x, int y, const std::string&) {
    return x * y > 1024 ? fmt::format("{} threads are too many", x * y) : "";
  });
  CHECK_CONTAINS(product, "6 wrong_result, such as k x=64 y=32 mode=plain: 2048 threads");
  CHECK_CONTAINS(product, "They all have x * y >= 2048, unlike the 26 that passed");

  const std::string two = summary_of([](int x, int y, const std::string& mode) {
    return x == 128 ? "k.cu:9: no" : y < 16 && mode == "fast" ? "k.cu:7: no" : "";
  });
  CHECK_CONTAINS(two, "They all have x=128, unlike the 18 that passed\n  6 other wrong_result");

  CHECK_CONTAINS(summary_of([](int, int y, const std::string& mode) {
                   return y < 16 && mode == "fast" ? "no" : "";
                 }),
                 "They all have y <= 8 and mode=fast, unlike");
}

TEST_CASE("failures that no values explain are not blamed on any") {
  int count = 0;
  CHECK_CONTAINS(
      summary_of([&](int, int, const std::string&) { return count++ % 3 == 0 ? "no" : ""; }),
      "No values of the parameters set them apart");
  CHECK_CONTAINS(summary_of([](int, int, const std::string&) { return "no"; }),
                 "No variant of k that was tried did otherwise");
}

TEST_CASE("tune explains failures beside a winner, and again when it resumes") {
  const Twice twice;
  twice.plant("if (blockDim.x > 2 && threadIdx.x == 1) return;");
  for (int run = 0; run < 2; ++run) {
    const Result result = succeed(twice, Twice::tune_command("n=16 --strategy exhaustive"));
    CHECK_CONTAINS(result.err, "2 wrong_result, such as plain threads=");
    CHECK_CONTAINS(result.err, "They all have threads >= 4, unlike the 2 that passed");
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
