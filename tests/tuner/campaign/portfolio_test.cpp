#include "tuner/campaign/portfolio.hpp"

#include "db/schema.hpp"
#include "generator/space/space.hpp"
#include "tests/common/synthetic_clock.hpp"

namespace tilesmith::test {
namespace {

constexpr const char* tune_all = "tilesmith tune --device host all.yaml";

// Two threads are fastest up to n = 384, and eight from there on. Four are never far behind.
struct Crossover : Twice {
  explicit Crossover(const std::string& code = "") {
    plant_times(*this,
                "blockDim.x == 1 ? 60 + n / 2 : blockDim.x == 2 ? 4 + n / 4 : "
                "blockDim.x == 4 ? 60 + n / 8 : 76 + n / 16",
                code);
    write("all.yaml",
          "operation: twice.yaml\nproblems: {n: [64, 192, 576, 1728]}\n"
          "strategy: exhaustive\nportfolio: 2\nportfolio_budget: 0.5s\n");
  }

  Record best(const std::string& size) const {
    return query(*this, "tilesmith best twice " + size).only();
  }
};

TEST_CASE("a portfolio chooses by cost on problems that were not tuned") {
  const Crossover twice;
  CHECK_CONTAINS(succeed(twice, tune_all).err, "2 variant(s) in 1 binaries. On ");
  CHECK(twice.trials("final").empty());
  CHECK(twice.best("n=256").at("match") == "portfolio");
  CHECK(twice.best("n=256").at("threads") == "2");
  CHECK(twice.best("n=520").at("threads") == "8");
  CHECK(twice.best("n=522").at("threads") == "2");  // The other's guard declines it.
  CHECK(twice.best("n=521").at("match") == "general");

  // A winner comes first at its own size only, and a campaign file selects its own results.
  twice.write("one.yaml", "operation: twice.yaml\nproblems: {n: 1000}\n");
  succeed(twice, "tilesmith tune --device host one.yaml threads=4");
  CHECK(twice.best("n=1000").at("threads") == "4");
  CHECK(twice.best("n=1008").at("threads") == "8");
  CHECK(query(twice, "tilesmith best one.yaml").only().at("match") == "exact");
  CHECK(query(twice, "tilesmith best all.yaml").values("threads") ==
        std::set<std::string>{"2", "8"});
  CHECK(query(twice, "tilesmith best all.yaml n=1000").only().at("match") == "portfolio");
  CHECK(query(twice, "tilesmith best one.yaml n=1008").only().at("match") == "nearest");
  const auto exported = [&](const std::string& what) {
    return twice.run("tilesmith export -o twice.hpp " + what).err;
  };
  CHECK_CONTAINS(exported("one.yaml"), "1 winner(s) for");
  CHECK_CONTAINS(exported("all.yaml"), "0 winner(s) and a portfolio of 2");
  CHECK_CONTAINS(exported("twice"), "1 winner(s) and a portfolio of 2");
  CHECK_CONTAINS(exported("twice n=64"), "0 winner(s) and a portfolio of 2");
  CHECK_CONTAINS(exported("twice dtype=f64"), "no winner to export");

  // A refit needs no new times, even after an edit, and replaces the whole portfolio.
  const std::size_t timed = twice.trials("search").size() + twice.trials("cross").size();
  twice.write("plain.yaml", twice.read("plain.yaml") + "cost_terms: n // threads\n");
  succeed(twice, std::string(tune_all) + " --refit --portfolio 1 --portfolio-budget 1ms");
  CHECK(twice.trials("search").size() + twice.trials("cross").size() == timed);
  CHECK(query(twice, "tilesmith best all.yaml").only().at("stale").empty());
}

TEST_CASE("a kernel file takes cost terms, and one with no value is named") {
  const Sandbox folder;
  succeed(folder, "tilesmith new scale");
  const std::string manifest = folder.read("scale.yaml");
  const char* tune = "tilesmith tune --device host scale.yaml n=64 --trials 1";
  folder.write("scale.yaml", manifest + "cost_terms: [n, n * n]\n");
  CHECK(succeed(folder, tune).err.find("cost term") == std::string::npos);
  folder.write("scale.yaml", manifest + "cost_terms: 1 // (n - 64)\n");
  CHECK_CONTAINS(succeed(folder, tune).err, "a cost term has no value");
}

TEST_CASE("a refit drops a variant that the constraints now forbid") {
  const Crossover twice;
  succeed(twice, tune_all);
  REQUIRE(twice.best("n=1600").at("threads") == "8");
  twice.edit("plain.yaml", "parameters:", "constraints: threads != 8\nparameters:");
  succeed(twice, std::string(tune_all) + " --refit --portfolio-budget 1ms");
  CHECK(twice.best("n=1600").at("threads") == "4");
}

TEST_CASE("a member that fails its audit gives way to another") {
  const Crossover twice("if (blockDim.x == 8 && n == 8) return;");
  twice.edit("twice.yaml", "{n: 7}", "{n: 8}");
  CHECK_CONTAINS(succeed(twice, tune_all).err, "threads=8 is left out of the portfolio");
  CHECK(twice.best("n=1600").at("threads") == "4");
}

TEST_CASE("a deterministic portfolio takes no atomics from an earlier campaign") {
  const Crossover twice;
  twice.write("plain.yaml", twice.read("plain.yaml") + "atomics: threads == 8\n");
  succeed(twice, std::string(tune_all) + " --deterministic false");
  CHECK(twice.best("n=1600").at("threads") == "8");
  succeed(twice, tune_all);
  CHECK(twice.best("n=1600").at("threads") == "4");
}

TEST_CASE("a candidate that is wrong on a drawn problem is no member") {
  const Twice twice;
  twice.plant("if (blockDim.x == 2 && n == 128) return;");
  twice.write("all.yaml", "operation: twice.yaml\nproblems: {n: [64, 192]}\nportfolio: 4\n");
  twice.edit("plain.yaml", "[1, 2, 4, 8]", "[1, 2]");
  // Only one problem can be drawn, so the budget is never reached.
  succeed(twice, "tilesmith tune --device host all.yaml");
  const Record failure = twice.trials("cross").where("outcome", "wrong_result").only();
  CHECK(failure.at("n") == "128");
  CHECK(query(twice, "tilesmith best all.yaml").only().at("threads") == "1");
}

TEST_CASE("drawn problems keep to the campaign's range, alignment and work") {
  const Operation gemm = load_operation("gemm");
  const std::vector problems{problem_from_key(gemm.signature, "m=17 n=4096 k=72 beta=1"),
                             problem_from_key(gemm.signature, "m=301 n=256 k=1000 beta=1")};
  std::mt19937_64 random(1);
  std::set<Scope> drawn;
  for (int draws = 0; draws < 100; ++draws) {
    if (const auto problem = draw_problem(gemm, problems, random)) drawn.insert(*problem);
  }
  CHECK(drawn.size() > 50);
  for (const Scope& problem : drawn) {
    const Integer n = as_integer(problem.at("n"));
    CHECK((n % 64 == 0 && 256 <= n && n <= 4096));
    CHECK(as_integer(problem.at("k")) % 8 == 0);
    CHECK(problem.at("lda") == problem.at("k"));
    CHECK(as_real(problem.at("beta")) == 1);
    CHECK(gemm.flops.real(problem) <= gemm.flops.real(problems[1]));
  }
}

TEST_CASE(
    "the formula that ships is the cost that was fitted, for each of Hopper's gemm families") {
  const Sandbox sandbox;
  const Campaign campaign = read_campaign(source_path("configs/gemm-general.yaml"), {}, {});
  const Signature& signature = campaign.operation->signature;
  const BuildContext context{&signature, problem_from_key(signature, "m=96 n=2560 k=2568"),
                             typical_target("sm_90a", "")};
  TimeTable table(campaign, context, db::open_or_create(sandbox.path("empty.db")), {});
  const std::size_t home = table.column_of(context.problem);
  for (const Family* family : campaign.families) {
    const Space space = list_space(*family, context, {});
    if (space.configs.empty()) continue;
    table.add(table.row_of({family, space.configs.back()}), home, {{0.01}});
  }
  table.promote(home, 10);
  for (const Scope& problem : campaign.problems) table.column_of(problem);
  table.choose_members();
  CHECK(table.candidates.size() >= 5);
  for (const std::size_t row : table.candidates) {
    CHECK(table.cost(row, home) / 0.01 == doctest::Approx(1).epsilon(0.02));
    const Node formula = table.cost_formula(row);
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
      const double fitted = table.cost(row, column);
      if (std::isinf(fitted)) continue;
      const Value shipped = runtime::evaluate(formula, table.columns[column].context.known());
      CHECK(as_real(shipped) / fitted == doctest::Approx(1).epsilon(0.02));
    }
  }
}

}  // namespace
}  // namespace tilesmith::test
