#include <fmt/format.h>

#include <tuple>

#include "generator/manifest/test_case.hpp"
#include "tests/generator/workbench.hpp"

namespace tilesmith::test {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

TEST_SUITE_BEGIN("generator");

TEST_CASE("a faulty YAML file is refused with its line") {
  const Cases cases{{"", "a.yaml: the file is empty"},
                    {"a: 1\nb: [1, 2\nc: 3\n", "invalid YAML"},
                    {"a:\n  b: 1\n\tc: 2\n", "indent with spaces"},
                    {"a: 1\nb: 2\na: 3\n", "a.yaml:3: duplicate key 'a' (first on line 1)"},
                    {"a: 1\n---\nb: 2\n", "a.yaml:3: expected one YAML document"},
                    {"a: 1\nb: [ceil_div(n, 4), 2]\n", "a.yaml:2: 'ceil_div(n' is cut short"},
                    {"a: {count: max(m, n)}\n", "quote an expression that has a comma"},
                    {"a:\n  - !staged\n", "a.yaml:2: YAML takes '!staged' for a tag"},
                    {"a: &a [*a]\n", "a.yaml:1: an alias is inside its own anchor"},
                    {"a: 1\nb: 'x\nc: 2\n", "a.yaml:2: a quote on this line or a later one"},
                    {"a:\n  - x > 1\n\n   - y < 2\n", "a.yaml:4: this line continues the value"},
                    {"```yaml\na: 1\n```\n", "remove Markdown's"},
                    {"\"a\\0b\": 1\n\"a\\0b\": 2\n", "duplicate key 'a\\x00b'"},
                    {"{\"a\": [{\"b\": 1,\n\"\\u0062\": 2}]}", "a.yaml:2: duplicate key 'b'"}};
  const Workbench bench;
  for (const auto& each : cases) {
    const std::string path = bench.folder.write("a.yaml", each.first);
    CHECK_CONTAINS(bench.complaint([&] { Yaml::load(path); }), each.second);
  }
  CHECK(bench.complaint([&] {
    Yaml::load(bench.folder.path("none.yaml"), {"b.yaml", 4});
  }) == "b.yaml:4: cannot read none.yaml: No such file or directory");
}

TEST_CASE("YAML means the same however it was saved") {
  const Sandbox folder;
  const auto meaning = [&](const std::string& text) {
    return Yaml::load(folder.write("a.yaml", text)).canonical();
  };
  const std::string clean = "# A note\na:\n  - x - 1\n  - y\n";
  std::string utf16 = "\xFF\xFE";
  for (const char c : clean) utf16 += {c, '\0'};
  for (const std::string& text : std::vector<std::string>{
           "\xEF\xBB\xBF# A note\r\na:\r\n  - x - 1\r\n  - y", "# A note\ra:\r  - x - 1\r  - y\r",
           utf16, "---\na:\n- x -\n  1\n- y  \n...\n\n", "{\n\t\"a\":[\"x - 1\",\"y\"]\n}\n"}) {
    CHECK(meaning(text) == meaning(clean));
  }
  CHECK(meaning(R"(["\ud83d\uDE00", "\u00e9", "\\ud83d"])") ==
        meaning("[\U0001F600, \u00e9, \\ud83d]"));
}

TEST_CASE("a suggestion is made only when something is near") {
  CHECK(unknown("key", "budgt", {"problems", "budget"}) ==
        "unknown key 'budgt'; did you mean 'budget'?");
  CHECK(unknown("field", "M", {"n", "m"}) == "unknown field 'M'; did you mean 'm'?");
  CHECK(unknown("field", "q", {"n", "m"}) == "unknown field 'q'; expected one of: n, m");
  CHECK(unknown("key", "zzzzzz", {"budget"}) == "unknown key 'zzzzzz'; expected one of: budget");
}

TEST_CASE("a parameter's values may be ranges") {
  Workbench bench;
  const Family& family = bench.load(
      "parameters:\n  tile: [1, 'range(8, 25, 8)']\n  depth: [2 ** i for i in range(3)]\n"
      "steps: {launch: copy, grid: depth, block: tile}\n");
  CHECK(family.parameters[0].values ==
        std::vector<Value>{Integer{1}, Integer{8}, Integer{16}, Integer{24}});
  CHECK(family.parameters[1].values == std::vector<Value>{Integer{1}, Integer{2}, Integer{4}});
}

TEST_CASE("a faulty family manifest is refused with its line") {
  const std::string launch = "steps:\n  - launch: copy\n    grid: n\n    block: 32\n";
  const Cases cases{
      {"paramters: {}\n", ":3: unknown key 'paramters'; did you mean 'parameters'?"},
      {"", ":1: the key 'steps' is missing"},
      {"parameters: {n: [1]}\n", ":3: the name 'n' is taken"},
      {"parameters: {tile-m: [1]}\n", ":3: 'tile-m' cannot be a name"},
      {"parameters: {tile: []}\n", ":3: the list is empty"},
      {"parameters: {tile: [2, range(4)]}\n", ":3: 2 is listed twice"},
      {"parameters: {tile: range(5000)}\n", ":3: the list has more than 4096 values"},
      {"parameters: {tile: [2, 2.0]}\n", ":3: 2.0 is listed twice"},
      {"parameters: {tile: [1, big]}\n", ":3: a list of values cannot mix words and numbers"},
      {"parameters: {tile: [1]}\nconstraints:\n  - n > 0\n  - tiel > 0\n",
       ":6: in 'tiel > 0': unknown name 'tiel'; did you mean 'tile'?"},
      {"parameters: {scheme: [shared]}\nconstraints: scheme in ['shard']\n",
       ":4: in 'scheme in ['shard']': unknown scheme 'shard'; did you mean 'shared'?"},
      {"requires: backend == 'cudo'\n", ":3: in 'backend == 'cudo'': unknown backend"},
      {"parameters: {tile: [1]}\nrequires: tile > 0\n", ":4: in 'tile > 0': unknown name"},
      {"derived: {a: b, b: 1}\n", ":3: in 'b': unknown name 'b'"},
      {"parameters: {tile: [16]}\ngeneral: {tile: 17}\n", ":4: unknown value of tile '17'"},
      {"parameters: {tile: [16]}\ngeneral: {}\n", ":4: the key 'tile' is missing"},
      {"types: {my type: f32}\n", ":3: 'my type' cannot name a type"},
      {"options: [-I, folder]\n", ":3: 'folder' is no option"},
      {"options: {flag: -G, if: 1}\n", ":3: unknown key 'if'"},
      {"steps: {zero: Y, count: n}\n", ":3: the steps launch no kernel"},
      {"steps: {when: n > 1, lanch: copy}\n", ":3: unknown step 'lanch'; did you mean 'launch'?"},
      {"steps: {zero: n, count: 1}\n", ":3: 'n' is no buffer"},
      {"steps: {launch: copy, grid: [1, 1, 1, 1], block: 1}\n", ":3: grid takes one to three"},
      {launch + "    clustre: 4\n", ":7: unknown key 'clustre'; did you mean 'cluster'?"},
      {launch + "    arguments: [n + 1]\n", ":7: give the argument a type, as in {i32: n + 1}"},
      {launch + "    arguments: ['aligned(X, 16)']\n", ":7: give the argument a type"},
      {launch + "    arguments: [{tensor_map: X, shape: [n, 2], box: [8, 1]}]\n",
       ":7: a tensor map has 1 to 5 sizes"}};
  Workbench bench;
  for (const auto& each : cases) {
    CHECK_CONTAINS(bench.complaint([&] { bench.load(each.first); }), "family.yaml" + each.second);
  }
}

TEST_CASE("a large derived name cannot be used without end") {
  std::string manifest = "derived:\n  d0: n\n";
  for (int i = 1; i <= 13; ++i) manifest += fmt::format("  d{0}: d{1} + d{1}\n", i, i - 1);
  manifest += "steps:\n";
  for (int i = 0; i < 40; ++i) manifest += "  - {zero: Y, count: d13}\n";
  Workbench bench;
  CHECK_CONTAINS(bench.complaint([&] { bench.load(manifest); }), "more than 500000 terms");
}

TEST_CASE("a step that has no value for any call is the author's mistake") {
  Workbench bench;
  const auto complaint = [&](const std::string& when) {
    bench.load("parameters: {tile: [0]}\nsteps: {launch: copy, grid: 8 // tile, block: 1, when: " +
               when + "}\n");
    return bench.complaint([&] { bench.first_variant("n=8"); });
  };
  CHECK(complaint("tile == 0") == "family.yaml:4: in 'this step': division by zero");
  CHECK(complaint("tile != 0").empty());
}

TEST_CASE("a faulty operation file is refused with its line") {
  const std::string check = "tolerance: exact}\n";
  const std::vector<std::tuple<std::string, std::string, std::string>> cases{
      {"sizes:", "size:", ":2: unknown key 'size'; did you mean 'sizes'?"},
      {"type: i64", "type: f16", ":4: in 'f16': an argument cannot have this type"},
      {", output: true", "", ":6: no buffer has 'output: true'"},
      {"flops: 0", "flops: sm_count", ":9: in 'sm_count': unknown name"},
      {"reference.cu", "absent.cu", ":12: cannot read absent.cu"},
      {"{X: {uniform: [-1, 1]}}", "{}", ":15: the input X has no fill"},
      {"[-1, 1]", "[1]", ":15: expected {uniform: [LOW, HIGH]}"},
      {"[-1, 1]", "[1, -1]", ":15: in '-1': the upper bound is below the lower"},
      {"exact", "0.1", ":15: expected 'exact' or"},
      {"name: random", "name: random, with: {stride: n}", ":14: the first check must be"},
      {check, check + "  - {name: b, with: {stride: 0}, fill: {X: {integers: [0, 1]}}, " + check,
       ":16: copy requires stride >= n"},
      {"fill: {X: {uniform: [-1, 1]}}",
       "prepare: {template: kernel.cu, steps: {launch: f, grid: 1, block: 1, arguments: seed}}",
       ":15: the input X has no fill"},
      {"families:", "screening: {stride: 4}\nfamilies:", ":16: unknown size 'stride'"},
      {"families:", "awkward_calls: {stride: 1}\nfamilies:", ":16: copy requires stride >= n"},
      {"families:", "awkward_calls: {offsets: {X: -1}}\nfamilies:", ":16: an offset cannot be"},
      {"[family.yaml]", "[family.yaml, family.yaml]", ":16: copy already has a family named"}};
  Workbench bench;
  const auto use = [&] {
    bench.load(plain_steps);
    problem_cases(bench.operation, bench.context("n=8").problem, 0);
    awkward_cases(bench.operation, bench.context("n=8").problem, 0);
  };
  for (const auto& [old, replacement, message] : cases) {
    bench.folder.write("operation.yaml", with_edit(copy_operation, old, replacement));
    CHECK_CONTAINS(bench.complaint(use), "operation.yaml" + message);
  }
  CHECK_CONTAINS(bench.complaint([] { load_operation("gem"); }), "did you mean 'gemm'?");
}

TEST_CASE("a problem's key has its sizes, its attributes and the arguments that are not default") {
  Workbench bench;
  bench.folder.write("operation.yaml",
                     with_edit(copy_operation, "[f32, f64]", "[f32, f64], gain: [0.5, 2.0]"));
  bench.load(plain_steps);
  const auto key = [&](const std::string& text) {
    return problem_key(bench.operation.signature, bench.context(text).problem);
  };
  CHECK(key("stride=8 n=2**3") == "n=8 dtype=f32 gain=0.5");
  CHECK(key("gain=2.0 stride=9 dtype=f64 n=8") == "n=8 dtype=f64 gain=2 stride=9");
  CHECK(key("n=8 dtype=f64 gain=2 stride=9") == "n=8 dtype=f64 gain=2 stride=9");
  const Cases cases{{"dtype=f32", "'n' is missing"},
                    {"n=0", "n must be at least 1"},
                    {"n=1.5", "n must be an integer"},
                    {"n=8 n=9", "n is given twice"},
                    {"n", "expected NAME=VALUE"},
                    {"n=8 dtype=f33", "did you mean 'f32'?"},
                    {"n=8 stride=7", "copy requires stride >= n"}};
  for (const auto& each : cases) {
    CHECK_CONTAINS(bench.complaint([&] { key(each.first); }), each.second);
  }
}

TEST_CASE("an awkward call takes its sizes from the problem, and its arguments from those sizes") {
  Workbench bench;
  bench.folder.write("operation.yaml", copy_operation +
                                           "awkward_calls:\n"
                                           "  - {n: n + 1, stride: 2 * n, offsets: {X: 3}}\n"
                                           "  - {n: 0}\n");
  bench.load("guards: aligned(X, 8)\n" + plain_steps);
  const auto cases = awkward_cases(bench.operation, bench.context("n=8 stride=99").problem, 0);
  REQUIRE(cases.size() == 2);
  CHECK(cases[0].description == "random inputs at n=9 dtype=f32 stride=18 X+3");
  CHECK(cases[0].buffers[0].bytes == 36);
  CHECK(cases[1].description == "random inputs at n=0 dtype=f32");
  CHECK(cases[0].seed != cases[1].seed);
  CHECK_FALSE(admits(bench.first_variant("n=8").plan, cases[0], 1));
  CHECK(admits(bench.first_variant("n=8").plan, cases[1], 1));
}

TEST_CASE("an option is passed where its condition holds, and one that a call decides is a guard") {
  Workbench bench;
  bench.load(R"(parameters: {cap: [64], fast: [false]}
options:
  - --std=c++20
  - {flag: --use_fast_math, when: fast}
  - {flag: --maxrregcount, value: 2 * cap, when: backend == 'cuda'}
  - {flag: -DUNUSED, value: n, when: fast}
  - {flag: -DLONG, when: n > 100}
)" + plain_steps);
  const Instance instance = bench.first_variant("n=8");
  CHECK(instance.source.options == std::vector<std::string>{"--std=c++20", "--maxrregcount=128"});
  const auto serves = [&](const std::string& problem) {
    return admits(instance.plan,
                  problem_cases(bench.operation, bench.context(problem).problem, 0)[0], 1);
  };
  CHECK(serves("n=100"));
  CHECK_FALSE(serves("n=101"));
}

TEST_CASE("an operation may name the sizes to screen on") {
  Workbench bench;
  bench.folder.write("operation.yaml", copy_operation + "screening: {n: 'min(n, 64)'}\n");
  bench.load(plain_steps);
  REQUIRE(bench.operation.screening.size() == 1);
  CHECK(bench.operation.screening[0].first == "n");
  CHECK(bench.operation.screening[0].second.integer(bench.context("n=999").problem) == 64);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
