#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

TEST_CASE("a search starts with the best of a recorded history, and measures it afresh") {
  for (const std::string best : {"2", "8"}) {
    const Twice twice;
    twice.write("old.csv", "THREADS,time_ms\n1,9000\n4,\n" + best + ",5000\n");
    const Record winner = twice.tune("n=16 --trials 1 --history old.csv");
    CHECK(winner.at("threads") == best);
    CHECK(winner.at("ms") != "5000.0");
  }
}

TEST_CASE("a history that fits no variant is reported") {
  const Twice twice;
  twice.write("old.csv", "tile,time_ms\n1,9\n");
  const std::string tune = "tilesmith tune twice.yaml n=16 --trials 1 --device host --history ";
  CHECK_CONTAINS(succeed(twice, tune + "old.csv").err, "no trial of the history");
  CHECK(twice.run(tune + "absent.csv").status == 2);
}

}  // namespace
}  // namespace tilesmith::test
