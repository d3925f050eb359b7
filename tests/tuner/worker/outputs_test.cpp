// Each thing that a manifest can say of its buffers lets right kernels pass, and no wrong ones.
#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "db/queries.hpp"
#include "db/schema.hpp"
#include "generator/expression/tree.hpp"
#include "runtime/notation.hpp"
#include "runtime/plan.hpp"
#include "tests/common/arrays.hpp"

namespace tilesmith::test {
namespace {

// A kernel of one thread with the buffers X, Y and Z. Its `way` 0 is the reference.
struct Planted : Sandbox {
  Planted(const std::string& buffers, const std::string& signature, const std::string& body,
          int ways, const std::string& more = "")
      : ways_(ways) {
    write("k.cu", fmt::format("__global__ void k({}, int n, int way) {{\n{}\n}}", signature, body));
    const char* third = buffers.find("Z:") == std::string::npos ? "" : "Z, ";
    write("k.yaml", fmt::format(R"(template: k.cu
sizes: {{n: 64}}
buffers: {{{}}}
parameters: {{way: range({})}}
steps: {{launch: k, grid: 1, block: 1, arguments: [X, Y, {}{{i32: n}}, way]}}
{}
)",
                                buffers, ways, third, more));
  }

  Result tune(const std::string& device) const {
    return run("tilesmith tune k.yaml --strategy exhaustive --device " + device);
  }

  // The ways below `first_wrong` pass, at every stage, and all the others are wrong.
  void check_caught_from(int first_wrong, const std::string& device) const {
    const Result result = tune(device);
    INFO(result.err);
    REQUIRE(result.status == 0);
    const Records trials = query(*this, "tilesmith trials k");
    for (int way = 0; way < ways_; ++way) {
      INFO("way ", way);
      CHECK(trials.where("way", std::to_string(way)).values("outcome") ==
            std::set<std::string>{way < first_wrong ? "ok" : "wrong_result"});
    }
  }

  std::string reason(int way) const {
    return query(*this, "tilesmith trials k").where("way", std::to_string(way)).only().at("reason");
  }

 private:
  int ways_;
};

const std::string real_input = "X: {type: f32, columns: n}, ";
const std::string two_reals = "const float* x, float* y";
const std::string three_reals = two_reals + ", float* z";

std::string real_output(const std::string& name, const std::string& more) {
  return name + ": {type: f32, columns: n, output: true, " + more + "}, ";
}

TEST_SUITE_BEGIN("checks");

void own_tolerances(const std::string& device) {
  const std::string buffers = real_input + real_output("Y", "tolerance: {absolute: 0.1}");
  const std::string body = R"(for (int i = 0; i < n; ++i) {
    y[i] = x[i] + (way == 1 ? 0.05f : way == 2 ? 0.2f : 0);
    z[i] = x[i] + (way == 3 ? 0.01f : 0);
  })";
  for (const std::string others : {"", "tolerance: exact"}) {
    Planted(buffers + real_output("Z", ""), three_reals, body, 4, others)
        .check_caught_from(2, device);
  }
}
TEST_ON_EACH_DEVICE("one output's tolerance is not another's", own_tolerances)

void partly_written(const std::string& device) {
  // Way 2 skips an element, and ways 3 to 5 touch one that is not theirs.
  const std::string body = R"(
    for (int i = 0; i < n; i += 2) if (way != 2 || i != 6) y[i] = x[i];
    if (way == 3) y[5] = 0;
    if (way == 4) reinterpret_cast<int*>(y)[5] = -1;
    if (way == 5) y[5] = -y[5];)";
  for (const std::string type : {"f32", "i32"}) {
    const Planted planted(fmt::format("X: {{type: {0}, columns: n}}, Y: {{type: {0}, columns: n, "
                                      "output: true, written: index % 2 == 0}}",
                                      type),
                          fmt::format("const tilesmith::{0}* x, tilesmith::{0}* y", type), body, 6);
    planted.check_caught_from(2, device);
    CHECK_CONTAINS(planted.reason(3), "changed [0, 5] of Y, which `written` leaves out");
  }
  for (const std::string written : {"", "written: index % 4 < 3"}) {
    CHECK_CONTAINS(
        Planted(real_input + real_output("Y", written), two_reals, body, 2).tune(device).err,
        "needs a `fill`, or `written`");
  }
}
TEST_ON_EACH_DEVICE("what `written` names must be written, and nothing else", partly_written)

void left_unchecked(const std::string& device) {
  // Way 1 differs only where that is allowed.
  const Planted planted(
      real_input + real_output("Y", "unchecked: index == 0") + real_output("Z", "unchecked: true"),
      three_reals, R"(
    for (int i = 0; i < n; ++i) y[i] = i == 0 ? 1e30f * way : x[i];
    if (n > 0 && way > 0) z[0] = way;
    if (way == 2) y[1] += 0.01f;
    if (way == 3) z[n] = 0;)",
      4);
  planted.check_caught_from(2, device);
  CHECK_CONTAINS(planted.reason(3), "out of bounds");
  CHECK_CONTAINS(planted.tune(device).err, "not checked, as the manifest asks: part of Y, Z");
  CHECK(query(planted, "tilesmith best k").only().at("unchecked") == "part of Y, Z");
  succeed(planted, "tilesmith export k -o k.hpp && tilesmith report -o k.html");
  CHECK_CONTAINS(planted.read("k.html"), R"("unchecked":"part of Y, Z")");
  CHECK_CONTAINS(planted.read("k.hpp"), "// Not checked, as the manifest asks: part of Y, Z.");
}
TEST_ON_EACH_DEVICE("an unchecked output hides no other mistake", left_unchecked)

TEST_CASE("the part of an output that is checked must tell a wrong kernel from a right one") {
  const Planted planted(real_input + real_output("Y", "unchecked: index < 8"), two_reals,
                        "for (int i = 0; i < n; ++i) y[i] = i < 8 ? x[i] : 3;", 2);
  CHECK_CONTAINS(planted.tune("host").err, "the check could not fail");
}

void free_orders(const std::string& device) {
  // Way 1 goes backwards. Then one loses an element, one parts keys from values, and one is close.
  const std::string body = R"(
    for (int i = 0; i < n; ++i) {
      const int at = way == 0 ? i : n - 1 - i;
      y[at] = x[way == 2 && i == 3 ? 4 : i] * (way == 4 ? 1.000001f : 1);
      z[way == 3 ? i : at] = i;
    })";
  Planted(real_input + real_output("Y", "order: any") +
              "Z: {type: i32, columns: n, output: true, order: {like: Y}}",
          two_reals + ", int* z", body, 5)
      .check_caught_from(2, device);

  // Of these moves, each order allows another: rows trade places, or the elements of each row, or
  // two elements of different rows.
  const std::string moves = R"(
    for (int r = 0; r < n; ++r) for (int c = 0; c < 3; ++c) {
      y[(way == ROWS ? n - 1 - r : r) * 4 + (way == WITHIN ? 2 - c : c)] = x[r * 3 + c];
    }
    if (way == 3) { const float first = y[0]; y[0] = y[4]; y[4] = first; })";
  for (const bool rows : {true, false}) {
    Planted(fmt::format("X: {{type: f32, rows: n, columns: 3}}, Y: {{type: f32, rows: n, "
                        "columns: 3, pitch: 4, output: true, order: {}}}",
                        rows ? "rows" : "within_rows"),
            two_reals, fmt::format("const int ROWS = {}, WITHIN = 3 - ROWS;", rows ? 1 : 2) + moves,
            4)
        .check_caught_from(2, device);
  }
}
TEST_ON_EACH_DEVICE("a free order allows its own permutations and no others", free_orders)

TEST_CASE("a compaction may write in any order, but only at the front") {
  Planted(real_input + real_output("Y", "order: any, fill: random"), two_reals, R"(
    int count = way == 2;
    for (int i = 0; i < n; ++i) {
      const float value = x[way == 0 ? i : n - 1 - i];
      if (value > 0) y[count++] = value;
    })",
          3)
      .check_caught_from(2, "host");
}

TEST_CASE("a compaction into equal values is refused, and a hash table is not") {
  const auto compaction = [](const std::string& fill) {
    return real_input + real_output("Y", "order: any, fill: " + fill);
  };
  const std::string body =
      "for (int i = 0, count = way; i < n; ++i) if (x[i] > 0) y[count++] = x[i];";
  CHECK_CONTAINS(Planted(compaction("0"), two_reals, body, 2).tune("host").err,
                 "Give Y `fill: random`");
  const Planted captured(compaction("{file: zeros.npy}"), two_reals, body, 2);
  save_npy(captured.path("zeros.npy"), "f32", {64}, Reals(64));
  CHECK_CONTAINS(captured.tune("host").err, "Give Y `fill: random`");
  // Way 1 fills the slots in another order, and way 2 loses a value.
  Planted(compaction("9"), two_reals, R"(
    for (int i = way == 2; i < n / 2; ++i) {
      const int key = way == 1 ? n / 2 - 1 - i : i;
      int slot = key / 2 * 4;
      while (y[slot] != 9) ++slot;
      y[slot] = x[key];
    })",
          3)
      .check_caught_from(2, "host");
}

TEST_CASE("a compaction into zeros whose answer is a file must keep to the front") {
  // Way 1 writes in another order, way 2 one place too far, and way 3 loses the last index.
  const Planted planted(
      "X: {type: i32, columns: n, fill: {formula: index % 3}}, "
      "Y: {type: i32, columns: n, output: true, order: any, fill: 0}",
      "const int* x, int* y", R"(
    for (int i = 0, count = way == 2; i < n - (way == 3); ++i) {
      const int at = way == 1 ? n - 1 - i : i;
      if (x[at] == 0) y[count++] = at;
    })",
      4, "reference: {files: {Y: kept.npy}}");
  Reals kept(64);
  for (int i = 0; 3 * i < 64; ++i) kept[i] = 3 * i;
  save_npy(planted.path("kept.npy"), "i32", {64}, kept);
  planted.check_caught_from(2, "host");
}

TEST_CASE("a free order is refused where a kernel that did nothing would pass") {
  const Planted planted(real_input + real_output("Y", "order: any, fill: random"), two_reals,
                        "if (n > 1) { const float first = y[0]; y[0] = y[1]; y[1] = first; }", 2);
  CHECK_CONTAINS(planted.tune("host").err, "Leave out `order`");
}

void formula_fills(const std::string& device) {
  // Ways 1 and 2 compute what the reference reads.
  Planted(
      "X: {type: i32, components: 2, rows: n, columns: 3, pitch: 4, fill: {formula: 1000 * row "
      "+ 100 * column + 10 * component + index % 7 - n}}, "
      "Y: {type: i32, rows: n, columns: 6, output: true}",
      "const int* x, int* y", R"(
    for (int r = 0; r < n; ++r) for (int c = 0; c < 6; ++c) {
      const int own = 1000 * r + 100 * (c / 2) + 10 * (c % 2) + (3 * r + c / 2) % 7 - n;
      y[6 * r + c] = way == 0 ? x[8 * r + c] : own + (way == 2 && r == 9);
    })",
      3)
      .check_caught_from(2, device);
  const Planted planted(
      "X: {type: f32, columns: n, fill: {formula: 1 / (index - 5)}}, " + real_output("Y", ""),
      two_reals, "", 2);
  CHECK_CONTAINS(planted.tune(device).err, "X, which has no value at index 5: division by zero");
}
TEST_ON_EACH_DEVICE("a formula fills each element from its place", formula_fills)

void normal_fills(const std::string& device) {
  // Of 20,000 normal values, 68.3% lie within one deviation and 95.4% within two. Each bound is
  // more than five standard errors away. Way 1 is right only on such inputs.
  Planted("X: {type: f32, columns: 20000, fill: {normal: [3, 2]}}, " + real_output("Y", ""),
          two_reals, R"(
    int above = 0, near = 0, nearish = 0;
    for (int i = 0; i < 20000; ++i) {
      above += x[i] > 3, near += fabsf(x[i] - 3) < 2, nearish += fabsf(x[i] - 3) < 4;
    }
    const bool is_normal = above > 9600 && above < 10400 && near > 13300 && near < 14000 &&
                           nearish > 18900 && nearish < 19280;
    for (int i = 0; i < n; ++i) y[i] = x[i] + (way == 1 && !is_normal) + (way == 2 && x[i] < 0);)",
          3, "requires: n == 64")
      .check_caught_from(2, device);
}
TEST_ON_EACH_DEVICE("a normal fill has its mean, its deviation and its shape", normal_fills)

void vector_elements(const std::string& device) {
  // Each reads whole elements, which must be aligned. Way 3 moves components, and not elements.
  const Planted planted(
      "X: {type: complex64, columns: n}, Y: {type: float2, columns: n, output: true, order: any}",
      "const tilesmith::Vector<float, 2>* x, tilesmith::Vector<float, 2>* y", R"(
    for (int i = 0; i < n; ++i) {
      tilesmith::Vector<float, 2> value = x[i];
      if (way != 2 || i != n - 1) value.at[1] = -value.at[1];
      if (way == 3) value = {value.at[1], value.at[0]};
      y[way == 0 ? i : n - 1 - i] = value;
    })",
      4);
  planted.check_caught_from(2, device);
  for (const db::Shipped& each :
       db::shipped(db::open_existing(planted.path("tilesmith.db")), "k")) {
    const Node plan = runtime::read_tree(each.kernel.plan);
    CHECK(runtime::schedule(plan, {{"n", 64}, {"X", 4096 + 8}, {"Y", 8192}}, 0).has_value());
    CHECK(!runtime::schedule(plan, {{"n", 64}, {"X", 4096 + 4}, {"Y", 8192}}, 0).has_value());
  }
}
TEST_ON_EACH_DEVICE("vector and complex elements are checked whole", vector_elements)

void in_place_files(const std::string& device) {
  const Planted planted(
      "X: {type: f32, columns: 1, fill: 2}, " + real_output("Y", "fill: {file: before.npy}"),
      two_reals, R"(
    for (int i = 1; i < n; ++i) if (way != 2 || i != 9) y[i] *= *x;
    if (way == 3) y[0] = 0;
    if (way == 4) y[1] = y[0];)",
      5, "reference: {files: {Y: after.npy}}");
  constexpr int count = 1 << 20;
  succeed(planted, fmt::format("sed -i 's/n: 64/n: {}/' k.yaml", count));
  Reals values(count);
  std::iota(values.begin(), values.end(), 731000.5);
  values[0] = NAN;  // As memory that a program never set may be.
  save_npy(planted.path("before.npy"), "f32", {count}, values);
  for (double& value : values) value *= 2;
  save_npy(planted.path("after.npy"), "f32", {count}, values);
  planted.check_caught_from(2, device);
  CHECK_CONTAINS(planted.reason(2), "[0, 9] has a relative error of 0.5");

  succeed(planted, "tilesmith export k -o k.hpp && tilesmith report -o k.html");
  for (const std::string name : {"tilesmith.db", "k.hpp", "k.html"}) {
    const std::string text = planted.read(name);
    CHECK(text.size() < count);
    for (const std::string& part : {std::string("731009.5"), std::string("1462019"),
                                    planted.read("before.npy").substr(1024, 32),
                                    planted.read("after.npy").substr(1024, 32)}) {
      CHECK(text.find(part) == std::string::npos);
    }
  }
}
TEST_ON_EACH_DEVICE("files check an update in place, and nothing keeps their data", in_place_files)

// Way 2 is right only for the first value of GROUP, and way 3 for that of STEPS.
void parameters_of_the_contract(const std::string& device) {
  const Sandbox folder;
  folder.write("k.cu", R"(__global__ void k(const float* x, float* y, int n, int group, int steps,
                                            int way) {
    const int first = blockIdx.x * group;
    float sum = 0;
    for (int i = first; i < n && i < first + (way == 2 ? 2 : group); ++i) sum += x[i];
    y[blockIdx.x] = sum * (way == 3 ? 1 : steps);
  })");
  folder.write("k.yaml", R"(template: k.cu
sizes: {n: 64}
parameters: {way: [0, 1, 2, 3], GROUP: [2, 4], STEPS: [1, 3]}
answer_depends_on: STEPS
constraints: GROUP * STEPS < 12
derived: {groups: (n + GROUP - 1) // GROUP}
buffers: {X: {type: f32, columns: n}, Y: {type: f32, columns: groups, output: true}}
steps: {launch: k, grid: groups, block: 1, arguments: [X, Y, {i32: n}, GROUP, STEPS, way]}
)");
  const Records winners =
      query(folder, "tilesmith tune k.yaml --strategy exhaustive --device " + device);
  CHECK(winners.values("problem") == std::set<std::string>{"n=64 GROUP=2 STEPS=1",
                                                           "n=64 GROUP=2 STEPS=3",
                                                           "n=64 GROUP=4 STEPS=1"});
  const Records wrong = query(folder, "tilesmith trials k").where("outcome", "wrong_result");
  CHECK(wrong.where("way", "2").only().at("problem") == "n=64 GROUP=4 STEPS=1");
  CHECK(wrong.where("way", "3").only().at("problem") == "n=64 GROUP=2 STEPS=3");
  CHECK(wrong.size() == 2);
}
TEST_ON_EACH_DEVICE(
    "each value of a parameter that changes the answer or a buffer has its own check",
    parameters_of_the_contract)

TEST_CASE("a half is passed by value, and a problem with no sizes goes by its operation's name") {
  const Sandbox folder;
  folder.write("k.cu", R"(__global__ void k(const float* x, float* y, tilesmith::f16 a,
                                            tilesmith::bf16 b, int way) {
    for (int i = 0; i < 20; ++i) y[i] = x[i] * (way == 0 ? -1.5f * 96 : way * float(a) * float(b));
  })");
  folder.write("k.yaml", R"(template: k.cu
parameters: {way: [0, 1, 2]}
buffers: {X: {type: f32, columns: 20}, Y: {type: f32, columns: 20, output: true}}
steps: {launch: k, grid: 1, block: 1, arguments: [X, Y, {f16: -1.5}, {bf16: 3 * 32}, way]}
)");
  const std::string tune = "tilesmith tune k.yaml --strategy exhaustive --device host";
  const std::string said = succeed(folder, tune).err;
  CHECK(query(folder, "tilesmith trials k").where("outcome", "ok").values("way") ==
        std::set<std::string>{"0", "1"});
  CHECK_CONTAINS(said, "[1/1] k: ");
  CHECK_CONTAINS(said, "on the inputs\n");
  succeed(folder, "sed -i 's/f16: -1.5/f16: way/' k.yaml");
  CHECK_CONTAINS(folder.run(tune).err, "k.yaml:4: an f16 argument must be a constant");
}

TEST_CASE("a default variant that does not compile is named, with the remedy") {
  const Planted planted(real_input + real_output("Y", ""), two_reals,
                        "static_assert(TILE > 1); for (int i = 0; i < n; ++i) y[i] = x[i];", 1);
  succeed(planted, "sed -i 's/{way:/{TILE: [1, 2], way:/' k.yaml");
  const std::string error = planted.tune("host").err;
  CHECK_CONTAINS(error, "TILE=1");
  CHECK_CONTAINS(error, "`default: {NAME: VALUE}`");
  succeed(planted, "echo 'default: {TILE: 2}' >> k.yaml");
  CHECK(planted.tune("host").status == 0);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
