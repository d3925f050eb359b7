// Which edits of a manifest keep its results, and what `tune` says about the default variant.
#include "tests/common/synthetic_clock.hpp"

namespace tilesmith::test {
namespace {

// The kernel of Twice, in a single file whose default variant is the reference.
struct SingleTwice : Twice {
  SingleTwice() {
    write("twice.yaml", R"(template: plain.cu
sizes: {n: 16}
buffers:
  X: {type: f32, columns: n}
  Y: {type: f32, columns: n, output: true}
parameters: {threads: [1, 2]}
types: {Element: f32}
awkward_calls: []
steps: {launch: twice, grid: n // threads, block: threads, arguments: [X, Y, n]}
)");
  }

  std::size_t searched_after(const std::string& from, const std::string& to) const {
    edit("twice.yaml", from, to);
    tune("--strategy exhaustive");
    return trials("search").size();
  }
};

TEST_SUITE_BEGIN("campaign");

TEST_CASE("more values or constraints keep the trials, and another reference does not") {
  const SingleTwice twice;
  CHECK(twice.searched_after("", "") == 2);
  CHECK(twice.searched_after("[1, 2]", "[1, 2, 4]") == 3);
  CHECK(twice.searched_after("types:", "constraints: threads != 2\ntypes:") == 3);
  CHECK(twice.trials("search").values("stale") == std::set<std::string>{""});
  CHECK(query(twice, "tilesmith best twice.yaml").only().at("stale").empty());
  // The first value is the default variant's.
  CHECK(twice.searched_after("[1, 2, 4]", "[4, 2, 1]") == 5);
  CHECK(twice.searched_after("types:", "tolerance: exact\ntypes:") == 7);
  twice.plant("// Another template.");
  CHECK(twice.searched_after("", "") == 9);
}

TEST_CASE("a winner outlasts an edit of the space only if it is still in it") {
  const Twice twice;
  twice.tune("n=16 threads=8");
  twice.tune("n=32 threads=4");
  twice.tune("n=64 threads=2");
  twice.edit("plain.yaml", "[1, 2, 4, 8]", "[1, 2, 4, 16]\nconstraints: n // threads != 8");
  CHECK_CONTAINS(twice.run("tilesmith export twice").err, "plain.yaml was edited");
  const Result result = succeed(twice, Twice::tune_command("n=16 threads=16"));
  CHECK_CONTAINS(result.err, "n=32 dtype=f32: withdrew plain threads=4");
  succeed(twice, "tilesmith merge tilesmith.db -o merged.db");
  for (const std::string database : {"tilesmith.db", "merged.db"}) {
    const Records best = query(twice, "tilesmith best twice.yaml --db " + database);
    CHECK(best.values("parameters") == std::set<std::string>{"threads=16", "threads=2"});
    CHECK(best.values("stale") == std::set<std::string>{""});
  }
}

TEST_CASE("a withdrawn winner comes back when the edit is undone, unless another has won") {
  const Twice twice;
  twice.tune("n=16 threads=8");
  twice.tune("n=32 threads=8");
  twice.edit("plain.yaml", "[1, 2, 4, 8]", "[1, 2, 4]");
  twice.tune("n=32 threads=4");
  const auto winners = [&](const std::string& database) {
    return query(twice, "tilesmith best twice.yaml --db " + database);
  };
  CHECK(winners("tilesmith.db").only().at("parameters") == "threads=4");
  succeed(twice, "cp tilesmith.db narrow.db");
  twice.edit("plain.yaml", "[1, 2, 4]", "[1, 2, 4, 8]");
  twice.tune("n=64 threads=2");
  succeed(twice, "tilesmith merge tilesmith.db narrow.db -o merged.db");
  twice.tune("n=64 threads=2 --db merged.db");
  for (const std::string database : {"tilesmith.db", "merged.db"}) {
    CHECK(winners(database).size() == 3);
    CHECK(winners(database).values("parameters") ==
          std::set<std::string>{"threads=8", "threads=4", "threads=2"});
  }
}

TEST_CASE("a value that becomes a real is another variant, though its key is the same") {
  const SingleTwice twice;
  twice.plant("static_assert(S > 0);");
  CHECK(twice.searched_after("threads: [1, 2]", "threads: [1], S: [1.0, 2, 3]") == 3);
  CHECK(twice.searched_after("2, 3]", "2, 3, 4]") == 4);
  CHECK(twice.searched_after("2, 3, 4]", "2.0, 3, 4]") == 8);
  CHECK(twice.searched_after("3, 4]", "3.0]") == 11);
  CHECK(twice.searched_after("3.0]", "3.0, 4.0]") == 12);
}

TEST_CASE("a constraint that changes which calls the reference answers makes results stale") {
  const SingleTwice twice;
  CHECK(twice.searched_after("[1, 2]}", "[2, 4]}\nconstraints: n % threads == 0") == 2);
  CHECK(twice.searched_after("n % threads == 0", "n % (threads // 2) == 0") == 4);
}

TEST_CASE("tune says what the winner gains over the default variant, and how to get it") {
  const SingleTwice twice;
  plant_times(twice, "24 / (A * B * C * blockDim.x) + 0 * SAME");
  twice.write("plain.cu",
              "#define A 1\n#ifndef B\n#define B 1\n#endif\nconstexpr int C = 1;\n"
              "#define SAME 5\n" +
                  twice.read("plain.cu"));
  twice.edit("twice.yaml", "threads: [1, 2]",
             "threads: [1, 2], A: [1, 2], B: [1, 3], C: [1, 2], SAME: [5]");
  const std::string said =
      succeed(twice, Twice::tune_command("--timing cold threads=2 A=2 B=3 C=2")).err;
  CHECK_CONTAINS(said, "default variant (threads=1 A=1 B=1 C=1 SAME=5), the winner is 24.00 times");
  CHECK_CONTAINS(said, R"(
  plain.cu:1: #define A 2
  plain.cu:5: set C to 2
  compile with -DB=3
  launch twice<<<8, 2>>>
)");
  CHECK(twice.trials("final").size() == 1);
  const std::string same =
      succeed(twice, Twice::tune_command("--db other.db threads=1 A=1 B=1 C=1")).err;
  CHECK_CONTAINS(same, "The default variant is the winner");
  CHECK(same.find("To get the winner") == std::string::npos);
}

TEST_CASE("tune lists no edits for a winner that gains nothing over the default variant") {
  const SingleTwice twice;
  plant_times(twice, "4");
  const std::string tune = Twice::tune_command("--timing cold");
  CHECK_CONTAINS(succeed(twice, tune + " threads=2").err, "To get the winner");
  // The previous winner keeps its place in a tie.
  const std::string said = succeed(twice, tune).err;
  CHECK_CONTAINS(said, "Your program gains nothing");
  CHECK(said.find("To get the winner") == std::string::npos);
}

TEST_CASE("the edits reach attributes, a launch's own macros, and a macro that is also tested") {
  const SingleTwice twice;
  plant_times(twice, "24 / (STEPS * MODE * W * F * G)");
  twice.write("plain.cu",
              "#define STEPS 1\n#define MODE 1\n#ifdef MODE\n#endif\n#define W 1\n"
              "#if !defined(F)\n#define F 1\n#endif\n#ifdef G\n#else\n#define G 1\n#endif\n" +
                  twice.read("plain.cu"));
  twice.edit("twice.yaml", "threads: [1, 2]}",
             "threads: [1], STEPS: [1, 2], MODE: [1, 2], w: [1, 2], G: [1, 3]}\n"
             "answer_depends_on: STEPS");
  twice.edit("twice.yaml", "[X, Y, n]", "[X, Y, n], macros: {W: w, F: w}");
  CHECK_CONTAINS(succeed(twice, Twice::tune_command("STEPS=2 MODE=2 w=2 G=3")).err, R"(
  plain.cu:2: #define MODE 2
  plain.cu:1: #define STEPS 2
  plain.cu:5: #define W 2, for launch 1 (twice)
  compile with -DF=2, for launch 1 (twice)
  compile with -DG=3
)");
}

TEST_CASE("tune names the best value of a parameter that changes the answer") {
  const SingleTwice twice;
  plant_times(twice, "2 + 2 * STEPS");
  twice.edit("twice.yaml", "threads: [1, 2]}",
             "threads: [1], STEPS: [1, 3]}\nanswer_depends_on: STEPS");
  const std::string tune = Twice::tune_command("--timing cold");
  CHECK_CONTAINS(succeed(twice, tune).err,
                 "Over all values of STEPS, the winner is n=16 STEPS=1: twice threads=1. It takes "
                 "0.50 of the time of n=16 STEPS=3, for a call");
  twice.edit("twice.yaml", "types:", "flops: n * STEPS\ntypes:");
  CHECK_CONTAINS(succeed(twice, tune).err,
                 "STEPS=3: twice threads=1. It takes 0.67 of the time of n=16 STEPS=1, for equal");
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
