// Which stored kernel serves a call.
#include "db/schema.hpp"
#include "runtime/notation.hpp"
#include "runtime/plan.hpp"
#include "tests/common/arrays.hpp"
#include "tests/common/twice.hpp"
#include "tuner/catalog/catalog.hpp"
#include "tuner/catalog/confinement.hpp"

namespace tilesmith::test {
namespace {

TEST_SUITE_BEGIN("catalog");

TEST_CASE_FIXTURE(Twice,
                  "a winner of the asked timing mode comes first, and a general variant last") {
  tune("n=16 threads=8 --timing warm");
  save_npy(path("x.npy"), "f32", {16}, Reals(16));
  CHECK(
      query(*this, "tilesmith run twice.yaml X=x.npy -o y.npy --device host").only().at("match") ==
      "exact");
  CHECK(query(*this, "tilesmith bench twice.yaml n=16 --device host")[0].at("match") == "exact");
  CHECK_CONTAINS(succeed(*this, "tilesmith profile twice.yaml n=16 --device host").err,
                 "running plain threads=8 (exact)");

  tune("n=32 threads=4");
  const KernelStore stored(path("tilesmith.db"), load_operation(path("twice.yaml")));
  const auto chosen = [&](KernelQuery wanted) {
    wanted.device = stored.catalog.entries[0].conditions.device;
    return stored.require(wanted).entry.trial.parameters;
  };
  CHECK(chosen({.problem = "n=16 dtype=f32", .timing = "after_writer"}) == "threads=4");
  CHECK(chosen({.problem = "n=32 dtype=f32", .timing = "warm"}) == "threads=8");
  CHECK(chosen({.problem = "n=12 dtype=f32", .timing = "warm"}) == "threads=4");
  CHECK(chosen({.problem = "n=12 dtype=f32", .timing = "warm", .other_modes = false}) ==
        "threads=1");
  CHECK_THROWS_AS(
      chosen({.problem = "n=16 dtype=f32", .admits = [](const Node&) { return false; }}), JobError);
}

TEST_CASE_FIXTURE(Twice,
                  "a kernel that only earlier checks have passed serves its own problem alone") {
  tune("n=16 threads=8");
  db::open_existing(path("tilesmith.db")).run_script("UPDATE runs SET audit_version = 1");
  CHECK(query(*this, "tilesmith best twice n=16").only().at("match") == "exact");
  CHECK(run("tilesmith best twice n=24").status == 1);
  CHECK_CONTAINS(succeed(*this, "tilesmith export twice").err, "serves only the very call");
  succeed(*this, "tilesmith export twice --form constants");
  tune("n=16 threads=8");
  CHECK(query(*this, "tilesmith best twice n=24").only().at("match") == "nearest");
}

TEST_CASE("such a kernel takes no other arguments, and no pointer that is not aligned") {
  const Signature signature = runtime::read_signature(runtime::read_tree(
      R"((signature "s" (size "n") (argument "pitch" "i64" n) (argument "scale" "f32" 1) (buffer "X" "f32" n 1)))"));
  const Scope tuned{{"n", Integer{8}}, {"pitch", Integer{8}}, {"scale", 0.1}, {"X", Integer{4096}}};
  Node plan = form("plan", {});
  confine_to_tuned_call(plan, signature, tuned);
  const auto admits_with = [&](const std::string& name, const Value& value) {
    Scope call = tuned;
    call[name] = value;
    return runtime::schedule(plan, call, 0).has_value();
  };
  CHECK(admits_with("scale", double{0.1F}));
  CHECK(admits_with("X", Integer{48}));
  CHECK(!admits_with("scale", 0.1001));
  CHECK(!admits_with("pitch", Integer{9}));
  CHECK(!admits_with("X", Integer{4100}));
}

TEST_CASE("traits are read from a plan's structure, and not from its strings") {
  const Node traits = runtime::read_forms(
      R"plan((plan (guard "a \" (trait n 1)) (" (< n 3)) 7 (trait (+ n 1) 2) (launch (trait n 3)) ( trait n 4)))plan",
      {"trait"});
  CHECK(to_notation(traits) ==
        to_notation(runtime::read_tree("(plan (trait (+ n 1) 2) (trait n 4))")));
  CHECK_THROWS_AS(runtime::read_forms("(plan (guard", {"trait"}), runtime::FormulaError);
}

TEST_CASE_FIXTURE(Twice, "an operation without FLOPs has no rate of them") {
  edit("twice.yaml", "flops: n", "flops: 0");
  const Record winner = tune("n=16 threads=8");
  CHECK(winner.at("tflops").empty());
  CHECK(!winner.at("gb_per_s").empty());
  CHECK(query(*this, "tilesmith bench twice.yaml n=16 --device host")[0].at("tflops").empty());
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
