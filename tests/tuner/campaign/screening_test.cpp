// Searching on a smaller problem, and sparing calls that take long.
#include <algorithm>

#include "tests/common/synthetic_clock.hpp"
#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

// Searches at n = 16. Every call leaves "<threads n>" in the file `calls`.
// One source serves all tests, so faults are switched on by the environment.
struct Screened : Twice {
  Screened() {
    write("twice.yaml", read("twice.yaml") + "screening: {n: 'min(n, 16)'}\n");
    edit("plain.yaml", "[1, 2, 4, 8]", "[1, 2, 4, 32]\nconstraints: threads > 1");
    const std::string ms = R"(n == 16 ? (blockDim.x == 2 ? 4 : 40)
        : n == 64 && blockDim.x > 2 ? (blockDim.x == 4 ? 60 : 150)
        : n == 8 && getenv("SLOW") ? 510 : 1)";
    plant_times(*this, ms, R"(const int threads = blockDim.x;
      if (i == 0) {
        FILE* calls = fopen("calls", "a");
        fprintf(calls, "<%d %lld>\n", threads, n);
        fclose(calls);
        if (n == 64 && threads > 1 && getenv("KILL"))
          system("until tilesmith trials twice | grep -q search; do :; done; kill -9 `cat tuner`");
      }
      if (n == 64 && getenv("WRONG") && atoi(getenv("WRONG")) == threads) return;)");
    write("plain.cu", "#include <stdlib.h>\n" + read("plain.cu"));
  }

  int calls(const std::string& threads_and_n) const {
    return std::stoi(run("grep -c '<" + threads_and_n + ">' calls").out);
  }
};

TEST_SUITE_BEGIN("screening");

TEST_CASE("a search runs on the smaller problem, and only finalists on the real one") {
  const Screened twice;
  const Record winner = twice.tune("n=64 --timing cold");
  CHECK(winner.at("threads") == "2");
  CHECK(twice.calls("4 16") > 0);
  CHECK(twice.calls("4 64") == 0);
  const Records trials = twice.trials("search");
  const Record estimate = trials.where("threads", "2").only();
  CHECK(estimate.at("reason") == "time estimated from random inputs at n=16 dtype=f32");
  CHECK(std::stod(estimate.at("ms")) == 4 * 4);
  CHECK(std::stod(winner.at("ms")) == 1);
  // Its guard declines the smaller problem.
  CHECK(trials.where("threads", "32").only().at("reason").empty());
  CHECK(twice.calls("32 64") > 0);
}

TEST_CASE("a variant that is right only on the smaller problem does not win") {
  const Screened twice;
  CHECK(query(twice, "WRONG=2 " + Twice::tune_command("n=64")).only().at("threads") == "4");
  CHECK(twice.trials("search").where("threads", "2").only().at("outcome") == "ok");
  CHECK(twice.trials("final").where("threads", "2").only().at("outcome") == "wrong_result");
}

TEST_CASE("no time from the smaller problem wins, through a kill, a merge or a resume") {
  const Screened twice;
  const std::string tune = Twice::tune_command("n=64 threads=4 --timing cold --timeout 60s");
  CHECK(twice.run("KILL=1 sh -c 'echo $$ >tuner; exec " + tune + "'").status != 0);
  REQUIRE(twice.trials("search").size() == 1);
  succeed(twice, "tilesmith merge tilesmith.db -o merged.db");
  for (const std::string database : {"tilesmith.db", "merged.db"}) {
    CHECK(twice.run("tilesmith best twice n=64 --db " + database).status != 0);
    CHECK(twice.run("tilesmith export twice -o twice.hpp --db " + database).status != 0);
  }
  twice.write("calls", "");
  CHECK(std::stod(twice.tune("n=64 threads=4 --timing cold --db merged.db").at("ms")) == 60);
  const Records trials = query(twice, "tilesmith trials twice --db merged.db");
  CHECK(trials.where("stage", "search").size() == 1);
  CHECK(trials.where("stage", "final").only().at("reason").empty());
  // The winner's many audit runs are made where they are cheap.
  CHECK(twice.calls("4 16") >= 4);
}

TEST_CASE("a call of half a second is made ten times in all") {
  const Screened twice;
  succeed(twice, Twice::tune_command("n=4 threads=2"));
  succeed(twice, "SLOW=1 " + Twice::tune_command("n=8 threads=2"));
  // A check and a sample, one round for want of a rival, two audit runs, one with each pointer
  // moved, and three fresh samples.
  CHECK(twice.calls("2 8") == 10);
}

TEST_CASE("a size for screening that no problem may have is the user's mistake") {
  const Twice twice;
  twice.write("twice.yaml", twice.read("twice.yaml") + "screening: {n: n // 100}\n");
  const Result result = twice.run(Twice::tune_command("n=64"));
  CHECK(result.status == 2);
  CHECK_CONTAINS(result.err, "a size for screening must be at least 1");
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
