// What a campaign spares itself, and what it takes from earlier ones.
#include <algorithm>

#include "db/schema.hpp"
#include "tests/common/synthetic_clock.hpp"
#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

// Parameters that change only a trait of the plan, so that a space is large and its trials are
// cheap.
void add_parameters(const Twice& twice, const std::string& names, const std::string& values) {
  std::string lines;
  std::string traits = "traits:\n";
  for (const char name : names) {
    lines += std::string("  ") + name + ": " + values + "\n";
    traits += std::string("  - ") + name + "\n";
  }
  twice.edit("plain.yaml", "  threads: [1, 2, 4, 8]\n", "  threads: [1]\n" + lines);
  twice.edit("plain.yaml", "general: {threads: 1}", traits);
}

TEST_CASE("a campaign says where its time went") {
  const Twice twice;
  twice.plant("if (i == 0) usleep(20000);");
  const std::string report = succeed(twice, Twice::tune_command("n=8 threads=2")).err;
  const auto number_after = [&](const std::string& word) {
    return std::stod(report.substr(report.rfind(word) + word.size()));
  };
  // The race and the winner's time take eight calls at least, and its audit four.
  CHECK((number_after("Took") + 0.05) * (number_after("timing") + 0.5) / 100 >= 8 * 0.02);
  CHECK((number_after("Took") + 0.05) * (number_after("verifying") + 0.5) / 100 >= 4 * 0.02);
  CHECK(number_after("other") >= 0);
}

TEST_CASE("variants that share a source compile once, even if that fails") {
  const Twice twice;
  twice.tune("n=8 threads=2");
  add_parameters(twice, "ab", "[0, 1, 2, 3, 4]");
  twice.plant("nonsense here;");
  const Result result = twice.run(Twice::tune_command("n=8 --trials 24 --jobs 1 --db new.db"));
  CHECK_CONTAINS(result.err, "24 compile_error");
  CHECK_CONTAINS(result.err, "\n1 compilation(s)");
}

TEST_CASE("each reference is computed once in a campaign") {
  const Twice twice;
  twice.edit("reference.cu", "{", R"({ printf("<%lld>\n", n);)");
  twice.write("reference.cu", "#include <stdio.h>\n" + twice.read("reference.cu"));
  twice.write("both.yaml", "{operation: twice.yaml, problems: {n: [8, 16]}}");
  // Both problems share the listed call of 7, and each has a larger call of its own. That is a
  // guess, so its reference runs a second time, to show that it stays within its buffers.
  const std::string tune = "tilesmith tune both.yaml --device host 2>&1";
  CHECK(succeed(twice, tune + " | grep -oE '^<(7|40|80)>' | sort | tr -d '\\n'").out ==
        "<40><40><7><80><80>");
}

TEST_CASE("a hopeless variant of a long problem runs only on a proxy problem") {
  const Twice twice;
  // The ceiling makes the floor 4 ms.
  twice.write("pause.cu",
              "extern \"C\" __attribute__((weak)) void take_ms(long);\n"
              "extern \"C\" __global__ void f() { take_ms(1); }");
  twice.write(
      "twice.yaml",
      twice.read("twice.yaml") +
          "ceiling: {template: pause.cu, flops: 1024, steps: {launch: f, grid: 1, block: 1}}");
  twice.edit("plain.yaml", "[1, 2, 4, 8]", "[1, 4, 8]");
  plant_times(twice, "blockDim.x == 8 ? 300 : 1",
              "if (blockDim.x == 4 && n == 256) return;\n"
              "if (blockDim.x == 8 && n == 4096) __builtin_trap();");
  succeed(twice, "tilesmith compile twice.yaml n=8 --arch host");
  CHECK(twice.tune("n=4096 --strategy exhaustive").at("threads") == "1");
  const Records trials = twice.trials("search");
  CHECK(trials.where("threads", "8").only().at("reason") ==
        "time estimated from random inputs at n=256 dtype=f32");
  CHECK(trials.where("threads", "4").only().at("outcome") == "wrong_result");
}

TEST_CASE("a search opens with the best of a related one") {
  const Twice twice;
  add_parameters(twice, "ab", "[0, 1, 2, 3, 4, 5, 6, 7]");
  twice.tune("n=8 --trials 64");
  CHECK(twice.trials("search").values("parameters").size() == 64);
  db::open_existing(twice.path("tilesmith.db"))
      .execute(
          "UPDATE trials SET ms = iif(substr(parameters, 13, 1) = substr(parameters, 17, 1), 1, 9) "
          "WHERE stage = 'search'");
  SUBCASE("on a nearby problem") { twice.tune("n=16 --trials 4"); }
  SUBCASE("in the other timing mode") { twice.tune("n=8 --trials 4 --timing warm"); }
  SUBCASE("from before an edit") {
    twice.edit("plain.cu", "X[i] + X[i]", "2 * X[i]");
    twice.tune("n=8 --trials 4");
  }
  SUBCASE("from before a parameter was added") {
    twice.edit("plain.yaml", "  threads: [1]\n", "  threads: [1]\n  added: [5, 6]\n");
    twice.edit("plain.yaml", "traits:\n", "traits:\n  - added\n");
    twice.tune("n=8 --trials 4");
  }
  const Records trials = twice.trials("search");
  REQUIRE(trials.size() == 68);
  // The fourth is the old winner, which may be any.
  CHECK(std::count_if(trials.begin() + 64, trials.end(),
                      [](const Record& each) { return each.at("a") == each.at("b"); }) >= 3);
}

TEST_CASE("a search of few trials uses its model however many compilers there are") {
  const Twice twice;
  add_parameters(twice, "abc", "[0, 1, 2, 3, 4, 5, 6, 7]");
  const auto tried = [&](const std::string& strategy) {
    const std::string database = " --db " + strategy + ".db";
    twice.plant("// Tests put faults here. The cache lacks this: " + twice.path(strategy));
    twice.tune("n=8 --trials 24 --jobs 64 --strategy " + strategy + database);
    return query(twice, "tilesmith trials twice --stage search" + database).values("parameters");
  };
  CHECK(tried("guided") != tried("random"));
}

TEST_CASE("trials enough for every variant make a guided search exhaustive") {
  const Twice twice;
  add_parameters(twice, "ab", "[0, 1, 2, 3]");
  twice.tune("n=8 --trials 1");
  twice.tune("n=8 --trials 16 --db all.db");
  const Records trials = query(twice, "tilesmith trials twice --stage search --db all.db");
  CHECK(trials.size() == 16);
  CHECK(
      std::ranges::is_sorted(trials, {}, [](const Record& each) { return each.at("parameters"); }));
}

TEST_CASE("a later problem's family compiles during this problem's final") {
  const Twice twice;
  twice.write("cxx", R"(case "$*" in *--version|-[#]*) ;; *) echo >>runs;; esac; exec c++ "$@")");
  twice.write("later.cu", twice.read("plain.cu"));
  twice.write("later.yaml", twice.read("plain.yaml") + "requires: n > 8\n");
  twice.edit("later.yaml", "plain\ntemplate: plain", "later\ntemplate: later");
  twice.edit("twice.yaml", "[plain.yaml]", "[plain.yaml, later.yaml]");
  // The first audit waits for a compilation besides the harness, the reference and its own.
  twice.plant(R"(for (struct stat runs; n == 7 && stat("runs", &runs) == 0 && runs.st_size < 4;)
                   usleep(1000);)");
  twice.write("plain.cu", "#include <sys/stat.h>\n" + twice.read("plain.cu"));
  twice.write("both.yaml", "{operation: twice.yaml, problems: {n: [8, 16]}, timeout: 30s}");
  succeed(twice, "TILESMITH_CACHE=cache CXX='sh cxx' tilesmith tune both.yaml --device host");
  require_no_failed_trial(twice, "twice");
  CHECK(twice.read("runs").size() == 4);
}

TEST_CASE("an exhaustive search compiles while the first reference is computed") {
  const Twice twice;
  twice.write("cxx", R"(case "$*" in *--version|-[#]*) ;; *) echo >>runs;; esac; exec c++ "$@")");
  // The reference waits for a compilation besides the harness and its own.
  twice.edit("reference.cu", "{", R"({
      for (struct stat runs; stat("runs", &runs) == 0 && runs.st_size < 3;) usleep(1000);)");
  twice.write("reference.cu",
              "#include <sys/stat.h>\n#include <unistd.h>\n" + twice.read("reference.cu"));
  succeed(twice, "TILESMITH_CACHE=cache CXX='sh cxx' timeout 60 " +
                     Twice::tune_command("n=8 --strategy exhaustive"));
  CHECK(twice.read("runs").size() == 3);
}

TEST_CASE("a space too large to list is sampled, and its search resumes") {
  const Twice twice;
  add_parameters(twice, "abcdefghijkl", "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]");
  twice.write("plain.yaml", twice.read("plain.yaml") + "constraints: a != b\n");
  const Result count = succeed(twice, "tilesmith space twice.yaml n=8 --arch host --count");
  CHECK(count.out == "900000000000\n");
  CHECK_CONTAINS(count.err, "an estimate");

  twice.tune("n=8 --trials 70");
  twice.tune("n=8 --trials 75 --seed 1");
  const Records trials = twice.trials("search");
  CHECK(trials.size() == 75);
  CHECK(trials.values("parameters").size() == 75);
  CHECK(std::ranges::none_of(trials,
                             [](const Record& each) { return each.at("a") == each.at("b"); }));
}

TEST_CASE("a sample that is used up grows") {
  const Twice twice;
  add_parameters(twice, "abcdefghijkl", "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]");
  // No listing gets as far as these, and few draws hit one.
  twice.write("plain.yaml",
              twice.read("plain.yaml") +
                  "constraints: l + k + j + i + h + g + f + e + d + c + b + a >= 92\n");
  const std::size_t drawn = query(twice, "tilesmith space twice.yaml n=8 --arch host").size();
  REQUIRE(drawn < 40);
  const Result result = succeed(twice, Twice::tune_command("n=8 --trials 40"));
  CHECK_CONTAINS(result.err, "a sample of " + std::to_string(drawn));
  CHECK(twice.trials("search").size() == 40);
}

TEST_CASE("bench times two databases' winners in turns") {
  const Twice twice;
  plant_times(twice, "blockDim.x == 1 ? 5 : 2");
  twice.tune("n=8 threads=2 --timing cold");
  twice.tune("n=8 threads=1 --timing cold --db slow.db");
  const std::string bench = "tilesmith bench twice.yaml n=8 --timing cold --device host --against ";
  const Record row = query(twice, bench + "slow.db").at(0);
  CHECK(row.at("variant") == "plain threads=2");
  CHECK(row.at("other_variant") == "plain threads=1");
  CHECK(std::stod(row.at("other_ms")) == 5);
  CHECK(std::stod(row.at("ms")) == 2);
  CHECK(std::stod(row.at("ratio")) == 2.5);
  CHECK(twice.run(bench + "absent.db").status == 2);
}

}  // namespace
}  // namespace tilesmith::test
