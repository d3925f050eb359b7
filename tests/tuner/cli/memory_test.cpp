#include "db/schema.hpp"
#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

constexpr const char* small_heap = "ulimit -d 40000; ";  // In KiB.

TEST_CASE("a long light curve takes memory for its samples, not for its cells") {
  const Sandbox sandbox;
  // The curve has been read whole by the time that a size is found to differ.
  const Result result =
      sandbox.run("yes 1,2 | head -n 200000 > curve.csv; " + std::string(small_heap) +
                  "tilesmith run lombscargle curve.csv power.csv --frequencies 1:2:3 samples=1");
  CHECK_CONTAINS(result.err, "the input has samples=200000");
}

TEST_CASE("trials prints more than fits in its memory") {
  const Twice twice;
  twice.tune("n=8 threads=8");
  db::open_existing(twice.path("tilesmith.db")).execute(R"(
      WITH RECURSIVE copies(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM copies WHERE i < 5000)
      INSERT INTO trials (run_id, problem_id, source_id, parameters, stage, outcome, reason, samples, seconds)
      SELECT run_id, problem_id, source_id, parameters, stage, outcome,
             'copy' || char(10) || hex(zeroblob(5000)), samples, seconds
      FROM copies, (SELECT * FROM trials LIMIT 1))");
  for (const std::string format : {"csv", "table"}) {
    const std::string command = "tilesmith trials twice --format " + format + " | grep -c copy";
    CHECK(succeed(twice, small_heap + command).out == "5000\n");
  }
}

}  // namespace
}  // namespace tilesmith::test
