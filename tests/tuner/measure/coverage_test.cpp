// A shipped plan admits only the kinds of call that were checked.
#include <fmt/format.h>

#include "db/queries.hpp"
#include "db/schema.hpp"
#include "generator/expression/tree.hpp"
#include "runtime/notation.hpp"
#include "runtime/plan.hpp"
#include "tests/common/program.hpp"

namespace tilesmith::test {
namespace {

// Y = a X on w x h elements. `fault` runs for each, with `tuned` false in the reference.
struct Scale : Sandbox {
  explicit Scale(const std::string& fault, const std::string& more = "",
                 const std::string& first = "w - w") {
    write("scale.cu", fmt::format(R"(
__global__ void scale(const float* x, float* y, int w, int h, float a, int first, int tuned) {{
  for (int i = 0; i < w * h; ++i) {{
    {}
    y[i] = a * x[i];
  }}
}})",
                                  fault));
    write("scale.yaml", R"(template: scale.cu
sizes: {w: 16, h: 16}
arguments: {a: {type: f32, default: 1}, first: {type: i32, default: )" +
                            first + R"(}}
buffers: {X: {type: f32, rows: h, columns: w}, Y: {type: f32, rows: h, columns: w, output: true}}
parameters: {tuned: [1]}
steps: {launch: scale, grid: 1, block: 1, arguments: [X, Y, {i32: w}, {i32: h}, a, first, tuned]}
reference:
  steps: {launch: scale, grid: 1, block: 1, arguments: [X, Y, {i32: w}, {i32: h}, a, first, {i32: 0}]}
)" + more);
    result = run("tilesmith tune scale.yaml --device host");
  }

  // Whether the winner or the general variant admits the tuned call with these changes.
  bool serves(const Scope& changes) const {
    REQUIRE_MESSAGE(result.status == 0, result.err);
    const Scope call =
        merged(changes, {{"w", 16}, {"h", 16}, {"a", 1.0}, {"first", 0}, {"X", 4096}, {"Y", 8192}});
    return std::ranges::any_of(
        db::shipped(db::open_existing(path("tilesmith.db")), "scale"),
        [&](const db::Shipped& each) {
          return runtime::schedule(runtime::read_tree(each.kernel.plan), call, 0).has_value();
        });
  }

  void check_refuted(const std::string& call) const {
    CHECK(result.status == 1);
    CHECK_CONTAINS(result.err, call);
  }

  Result result;
};

TEST_SUITE_BEGIN("coverage");

TEST_CASE("a right kernel serves every kind of call") {
  const Scale scale("");
  CHECK(scale.serves({{"w", 1}, {"h", 999}, {"a", 3.0}, {"first", -2}, {"X", 4100}, {"Y", 8196}}));
  CHECK(scale.result.err.find("only if") == std::string::npos);
}

TEST_CASE("each size, argument and pointer is moved alone") {
  Scale("if (tuned && w != h) break;").check_refuted("w=17 h=16");
  Scale("if (tuned && h > 60) break;").check_refuted("w=16 h=80");
  Scale("if (tuned && w < 2) break;").check_refuted("w=1 h=16");
  Scale("if (tuned) a = 1;").check_refuted("a=0.7");
  Scale("if (tuned && (y - x) % 4 != 0) break;").check_refuted("X+1");
}

TEST_CASE("a size moves to the next value that is legal, and that the guards admit") {
  const std::string fault = "if (tuned && w % 16 != 0) break;";
  Scale(fault, "requires: w % 4 == 0").check_refuted("w=20 h=16");
  Scale(fault, "guards: w % 8 == 0").check_refuted("w=24 h=16");
}

TEST_CASE("a plan is kept from the calls that the reference fails") {
  const Scale scale("if (w % 4 != 0 || h > 40 || (long long)x % 16 != 0) break;");
  CHECK_CONTAINS(scale.result.err, "a header will use this kernel only if (w % 4) == 0");
  CHECK(scale.serves({{"w", 100}, {"h", 31}, {"X", 4112}, {"Y", 8196}}));
  CHECK_FALSE(scale.serves({{"w", 18}}));
  CHECK_FALSE(scale.serves({{"h", 41}}));
  CHECK_FALSE(scale.serves({{"X", 4104}}));
}

TEST_CASE("a reference that skips a tail in place has failed that call") {
  const Sandbox sandbox;
  sandbox.write("add.cu", "__global__ void add(int* y) { y[blockIdx.x * 4 + threadIdx.x] += 1; }");
  sandbox.write("add.yaml", R"(template: add.cu
sizes: {n: 64}
buffers: {Y: {type: i32, columns: n, input: true, output: true}}
parameters: {threads: [4]}
steps: {launch: add, grid: n // threads, block: threads, arguments: [Y]}
)");
  CHECK_CONTAINS(succeed(sandbox, "tilesmith tune add.yaml --device host").err,
                 "only if (n % 4) == 0");
}

TEST_CASE("a reference that skips the tail of what it counts has failed that call") {
  const Sandbox sandbox;
  sandbox.write("count.cu",
                "__global__ void count(const int* x, int* y) {\n"
                "atomicAdd(&y[x[blockIdx.x * 4 + threadIdx.x]], 1); }");
  sandbox.write("count.yaml", R"(template: count.cu
sizes: {n: 64}
buffers: {X: {type: i32, columns: n}, Y: {type: i32, columns: 100, output: true, fill: 0}}
parameters: {threads: [4]}
steps: {launch: count, grid: n // threads, block: threads, arguments: [X, Y]}
)");
  CHECK_CONTAINS(succeed(sandbox, "tilesmith tune count.yaml --device host").err,
                 "only if (n % 4) == 0");
}

TEST_CASE("a reference that reads integers out of bounds has failed that call") {
  const Sandbox sandbox;
  sandbox.write("look.cu", R"(
__global__ void look(const int* x, const int* table, int* y, int m, int clamps) {
  y[blockIdx.x] = table[clamps ? min(x[blockIdx.x], m - 1) : x[blockIdx.x]];
})");
  sandbox.write("look.yaml", R"(template: look.cu
sizes: {m: 256}
buffers:
  X: {type: i32, columns: 64}
  T: {type: i32, columns: m}
  Y: {type: i32, columns: 64, output: true}
parameters: {clamps: [1]}
steps: {launch: look, grid: 64, block: 1, arguments: [X, T, Y, {i32: m}, clamps]}
reference: {steps: {launch: look, grid: 64, block: 1, arguments: [X, T, Y, {i32: m}, {i32: 0}]}}
)");
  CHECK_CONTAINS(succeed(sandbox, "tilesmith tune look.yaml --device host").err,
                 "only if 128 <= m");
}

TEST_CASE("a near miss on a tiny call gives a guard") {
  const Scale scale("if (tuned && w < 4 && i == 0) { y[0] = 1.0005f * a * x[0]; continue; }");
  CHECK(scale.serves({{"w", 4}}));
  CHECK_FALSE(scale.serves({{"w", 3}}));
}

TEST_CASE("arguments are also checked far from their values") {
  const Scale scale("if (tuned && (a <= 0 || a > 2 || first > 8 || first == 0)) break;", "", "3");
  CHECK(scale.serves({{"a", 0.5}, {"first", 6}}));
  for (const double a : {-1.0, 0.0, 3.0}) CHECK_FALSE(scale.serves({{"a", a}, {"first", 3}}));
  for (const int first : {0, 9}) CHECK_FALSE(scale.serves({{"first", first}}));
}

TEST_CASE("an integer that may be an index refutes no kernel") {
  const Scale scale("if (tuned && first < 0) break;");
  CHECK(scale.serves({{"first", 2}}));
  CHECK_FALSE(scale.serves({{"first", -1}}));
}

TEST_CASE("a kind that the listed calls leave out is checked too") {
  const Scale scale("if (tuned && h % 2 != 0) break;", "awkward_calls: {w: 5}");
  CHECK(scale.serves({{"w", 5}, {"h", 20}}));
  CHECK_FALSE(scale.serves({{"h", 21}}));
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
