#include "tests/common/synthetic_clock.hpp"
#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

TEST_CASE("a campaign resumes, and repeats only the final race") {
  const Twice twice;
  twice.tune("n=64 --trials 2");
  const Records first = twice.trials("search");
  const std::size_t finals = twice.trials("final").size();
  CHECK(first.size() == 2);

  twice.tune("n=64 --trials 2");
  twice.tune("n=64 --budget 0.001ms");
  CHECK(twice.trials("search") == first);
  CHECK(twice.trials("final").size() >= finals + 2);
  CHECK(twice.trials("general").size() == 1);

  twice.tune("n=64 --trials 3 --seed 5");
  CHECK(twice.trials("search").size() == 3);
  twice.tune("n=64 --strategy exhaustive");
  CHECK(twice.trials("search").size() == 4);
  CHECK(twice.trials("search").values("threads").size() == 4);
}

TEST_CASE("a worker that is killed from outside bars no variant") {
  const Twice twice;
  twice.plant(R"(if (unlink("kill-once") == 0) raise(SIGKILL);)");
  twice.write("plain.cu", "#include <signal.h>\n" + twice.read("plain.cu"));
  twice.write("kill-once", "");
  const Result killed = twice.run(Twice::tune_command("n=64 threads=2"));
  CHECK(killed.status == 1);
  CHECK_CONTAINS(killed.err, "the worker was killed");
  CHECK(twice.tune("n=64 threads=2").at("threads") == "2");
}

TEST_CASE("a compile error keeps its line after an include that is skipped") {
  const Twice twice;
  twice.write("plain.cu", "#if 0\n#include \"tilesmith/mma.cuh\"\n#endif\nnonsense here;\n");
  CHECK_CONTAINS(twice.run(Twice::tune_command("n=64 threads=2")).err, "plain.cu:4:");
}

TEST_CASE("warm and cold results are kept apart") {
  const Twice twice;
  twice.tune("n=64 threads=2 --timing cold");
  CHECK(twice.tune("n=64 threads=4 --timing warm").at("threads") == "4");
  CHECK(query(twice, "tilesmith best --timing cold").only().at("threads") == "2");
  twice.tune("n=64 threads=2 --timing warm");
  CHECK(twice.trials("search").size() == 3);
}

TEST_CASE("a stale result never wins") {
  const Twice twice;
  const std::string before = twice.tune("n=64 threads=8").at("parameters");
  const auto retuned = [&](const std::string& prefix) {
    CHECK(query(twice, prefix + Twice::tune_command("n=64 threads=1")).only().at("threads") == "1");
    CHECK(twice.trials("final").where("parameters", before).size() == 1);
    succeed(twice, prefix + Twice::tune_command("n=64 threads=8"));
    CHECK(twice.trials("search").where("parameters", before).size() == 2);
  };
  SUBCASE("after an edit to the template") {
    twice.edit("plain.cu", "X[i] + X[i]", "2 * X[i]");
    CHECK_CONTAINS(query(twice, "tilesmith best").only().at("stale"), "plain.cu was edited");
    const Result refusal = twice.run("tilesmith export twice -o twice.hpp");
    CHECK(refusal.status == 1);
    CHECK_CONTAINS(refusal.err, "plain.cu was edited");
    retuned("");
    succeed(twice, "tilesmith export twice -o twice.hpp");
  }
  SUBCASE("after an edit to the tolerance") {
    twice.edit("twice.yaml", "exact", "{relative: 0.001}");
    retuned("");
  }
  SUBCASE("with another compiler") {
    twice.write("cxx", R"(if [ "$1" = --version ]; then echo other 1.0; else exec c++ "$@"; fi)");
    CHECK_CONTAINS(succeed(twice, "CXX='sh cxx' tilesmith export twice -o twice.hpp").err,
                   "not other 1.0");
    retuned("CXX='sh cxx' ");
  }
}

TEST_CASE("a variant that is wrong at one size wins nowhere") {
  const Twice twice;
  twice.edit("plain.yaml", "[1, 2, 4, 8]", "[1, 8]");
  plant_times(twice, "blockDim.x == 1 ? 15 : 1", "if (blockDim.x == 8 && n == 16) return;");
  twice.tune("n=8 threads=8");

  SUBCASE("in a later campaign") {
    twice.tune("n=16");
    CHECK(query(twice, "tilesmith best").only().at("n") == "16");
    const Result alone = twice.run(Twice::tune_command("n=32 threads=8"));
    CHECK(alone.status == 1);
    CHECK_CONTAINS(alone.err, "elements of Y are wrong");
    CHECK_CONTAINS(alone.err, "at n=16");
  }
  SUBCASE("in the same campaign") {
    twice.tune("n=16 threads=1");  // So that its turn comes second.
    twice.write("both.yaml", "{operation: twice.yaml, problems: {n: [8, 16]}}");
    const Records winners = query(twice, "tilesmith tune both.yaml --device host");
    CHECK(winners.where("match", "exact").where("threads", "1").size() == 2);
  }
}

TEST_CASE("a previous winner that is far slower than its challenger still gets a fair race") {
  const Twice twice;
  twice.edit("twice.yaml", "{n: 7}", "{n: 24}");
  plant_times(twice, "blockDim.x == 1 ? 30 : 1", "if (blockDim.x == 8 && n == 24) return;");
  twice.tune("n=8 threads=1");
  const Result result = succeed(twice, Twice::tune_command("n=8 threads=8"));
  CHECK_CONTAINS(result.out, "threads=1");
  CHECK_CONTAINS(result.err, "a finalist failed: plain threads=8: ");
  CHECK_CONTAINS(result.err, " (1 failed): ");
}

TEST_CASE("when the only finalist fails another call, the message says how to exclude that call") {
  const Twice twice;
  twice.plant("if (n == 7) return;");
  const Result result = twice.run(Twice::tune_command("n=8 threads=1"));
  CHECK(result.status == 1);
  CHECK_CONTAINS(result.err,
                 "A finalist failed. If it is not meant for that call, say so with `guards`");
}

TEST_CASE("a problem on which every variant fails is explained, and the others go on") {
  const Twice twice;
  twice.plant("if (n == 16 && blockDim.x == 2) __builtin_trap();\nif (n == 16) return;");
  twice.edit("plain.yaml", "guards:", "constraints: [(threads == 8) == (n == 8)]\nguards:");
  twice.write("both.yaml", "{operation: twice.yaml, problems: {n: [16, 8]}}");
  const Result result = twice.run("tilesmith tune both.yaml --device host");
  CHECK(result.status == 1);
  CHECK_CONTAINS(result.err, "n=16 dtype=f32: no winner");
  CHECK_CONTAINS(result.err, "2 wrong_result, such as plain threads=");
  CHECK_CONTAINS(result.err, "1 crash, such as plain threads=2");
  CHECK_CONTAINS(result.out, "n=8 dtype=f32");
}

TEST_CASE("a problem with no valid variant names the rule") {
  const Result result = Twice().run(Twice::tune_command("n=7 threads=2"));
  CHECK(result.status == 1);
  CHECK_CONTAINS(result.err, "no variant meets n % threads == 0");
}

TEST_CASE("what a kernel prints reaches standard error, not the results") {
  const Twice twice;
  twice.plant(R"(if (n == 7 && i == 0) printf("hello from a kernel\n");)");
  const Result result = succeed(twice, Twice::tune_command("n=8 threads=1"));
  CHECK_CONTAINS(result.err, "hello from a kernel");
  CHECK(result.out.find("hello") == std::string::npos);
}

TEST_CASE("Ctrl-C keeps the trials so far, and ends the workers") {
  const Twice twice;
  twice.plant(R"(if (blockDim.x == 4 && access("stuck", F_OK) != 0) {
    FILE* file = fopen("pid", "w");
    fprintf(file, "%d", getpid());
    fclose(file);
    rename("pid", "stuck");
    sleep(100);
  })");
  // With every binary in the cache, variants are tried strictly in order.
  succeed(twice, "tilesmith compile twice.yaml n=8 --arch host");
  const std::string tune = Twice::tune_command("n=8 --strategy exhaustive --timeout 90s");
  const Result result = twice.run(tune +
                                  " & for i in $(seq 900); do [ -e stuck ] || sleep 0.1; done; "
                                  "kill -INT $!; wait $!");
  CHECK(result.status == 130);
  CHECK_CONTAINS(result.err, "stopped after 2 trials, best ");
  CHECK_CONTAINS(result.err, "s: plain threads=");
  CHECK(!std::filesystem::exists("/proc/" + twice.read("stuck")));
  CHECK(twice.trials("search").size() == 2);

  succeed(twice, tune);
  CHECK(twice.trials("search").where("outcome", "ok").size() == 4);
}

}  // namespace
}  // namespace tilesmith::test
