#include "generator/space/space.hpp"

#include <algorithm>

#include "generator/manifest/test_case.hpp"
#include "tests/generator/expression/random_expression.hpp"
#include "tests/generator/workbench.hpp"

namespace tilesmith::test {
namespace {

// The variants' parameters, with a semicolon after each.
std::string listed(const Family& family, const BuildContext& context, const Scope& pinned = {}) {
  const Space space = list_space(family, context, pinned);
  std::string text;
  for (const Configuration& config : space.configs)
    text += Variant{&family, config}.parameters() + ";";
  return text + space.why_empty;
}

// Tries every rule on every combination. Nothing if a variant that no rule rejects has a rule with
// no value.
std::optional<std::vector<Configuration>> by_brute_force(const Family& family,
                                                         const std::vector<std::string>& rules,
                                                         const Scope& pinned) {
  std::vector<Configuration> all{{}};
  for (const Parameter& parameter : family.parameters) {
    for (const Configuration& start : std::exchange(all, {})) {
      for (std::size_t index = 0; index < parameter.values.size(); ++index) {
        all.emplace_back(start).push_back(index);
      }
    }
  }
  std::vector<Configuration> valid;
  for (const Configuration& config : all) {
    const Scope values = merged(Variant{&family, config}.values(), {{"n", Integer{12}}});
    bool rejected = merged(pinned, values) != values;
    bool undefined = false;
    for (const std::string& rule : rules) {
      try {
        if (!is_true(runtime::evaluate(parse_expression(rule), values))) rejected = true;
      } catch (const FormulaError&) {
        undefined = true;
      }
    }
    if (rejected) continue;
    if (undefined) return std::nullopt;
    valid.push_back(config);
  }
  return valid;
}

TEST_SUITE_BEGIN("generator");

TEST_CASE("a space is what nested loops would find, in their order") {
  Workbench bench;
  const Family& family = bench.load(R"(parameters:
  tile: [16, 48, 256, 4096]
  each: [1, 2, 3]
  scheme: [global, shared]
  stages: [1, 2, 15]
derived: {threads: tile // each}
constraints:
  - scheme == 'shared' or stages == 1
  - tile % each == 0
  - tile < 2 * max(n, 16)
guards: n % each == 0
steps: {launch: copy, grid: n, block: threads, shared_bytes: stages * tile * 32}
)");
  for (const int n : {1, 24, 999, 6000}) {
    std::string expected;
    for (const int tile : {16, 48, 256, 4096}) {
      for (const int each : {1, 2, 3}) {
        for (const std::string scheme : {"global", "shared"}) {
          for (const int stages : {1, 2, 15}) {
            if ((scheme == "global" && stages != 1) || tile % each != 0 || n % each != 0) continue;
            if (tile >= 2 * std::max(n, 16) || tile / each > 1024) continue;
            if (stages * tile * 32 > 99 * 1024) continue;
            expected += "tile=" + std::to_string(tile) + " each=" + std::to_string(each) +
                        " scheme=" + scheme + " stages=" + std::to_string(stages) + ";";
          }
        }
      }
    }
    CHECK(listed(family, bench.context("n=" + std::to_string(n), "sm_86")) == expected);
  }
}

TEST_CASE("random spaces agree with brute force") {
  Workbench bench;
  Random random(1);
  std::map<std::string, int> outcomes;
  for (int round = 0; round < 300; ++round) {
    std::string manifest = "parameters:\n";
    for (const std::string name : {"a", "b", "c", "d"}) {
      const auto others = pick<std::string>(random, {"", ", 0", ", 1, 8", ", -3, 2.5, 2 ** 62"});
      manifest += "  " + name + ": [2" + others + "]\n";
    }
    manifest += "constraints:\n";
    std::vector<std::string> rules(1 + round % 3);
    for (std::string& rule : rules) {
      rule = random_expression(random, {"a", "b", "c", "d", "n", "2"}, 3);
      manifest += "  - |\n    " + rule + "\n";
    }
    INFO(manifest);
    if (!bench.complaint([&] { bench.load(manifest + plain_steps); }).empty()) continue;
    const Family& family = bench.operation.families[0];
    const Scope pinned =
        round % 4 == 0 ? Scope{{"b", family.parameters[1].values.back()}} : Scope{};
    std::optional<std::vector<Configuration>> found;
    bench.complaint([&] { found = list_space(family, bench.context("n=12"), pinned).configs; });
    REQUIRE((found == by_brute_force(family, rules, pinned)));
    ++outcomes[!found ? "refused" : found->empty() ? "empty" : "listed"];
  }
  for (const char* outcome : {"refused", "empty", "listed"}) CHECK(outcomes[outcome] > 20);
}

TEST_CASE("a constraint prunes before later parameters are tried") {
  // 16^12 points, which no enumeration of the product would finish.
  std::string parameters = "parameters:\n";
  std::string constraints = "constraints:\n";
  for (char name = 'A'; name < 'M'; ++name) {
    parameters += std::string("  ") + name + ": [0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15]\n";
    constraints += std::string("  - ") + name + " < 2\n";
  }
  Workbench bench;
  const Family& family = bench.load(parameters + constraints + plain_steps);
  CHECK(list_space(family, bench.context("n=8")).configs.size() == 4096);
}

TEST_CASE("a space too large to list gives a valid sample and an estimate of its size") {
  std::string parameters = "parameters:\n";
  for (char name = 'A'; name < 'M'; ++name) {
    parameters += std::string("  ") + name + ": [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]\n";
  }
  Workbench bench;
  const Family& family = bench.load(parameters + "constraints: A < L\n" + plain_steps);
  const BuildContext context = bench.context("n=8");
  const Space space = list_space(family, context);
  CHECK(space.estimated_size.value() == doctest::Approx(0.45e12).epsilon(0.03));
  CHECK(std::ranges::is_sorted(space.configs));
  CHECK(std::ranges::all_of(space.configs,
                            [](const Configuration& each) { return each[0] < each[11]; }));
  CHECK((list_space(family, context).configs == space.configs));

  Configuration valid(12, 1);
  valid[0] = 0;
  CHECK(valid_among({Configuration(12, 1), valid}, family, context, {}) ==
        std::vector<Configuration>{valid});
  CHECK(valid_among({valid}, family, context, {{"B", Integer{2}}}).empty());

  const Family& needle = bench.load(parameters + "constraints: A + L > 18\n" + plain_steps);
  CHECK_CONTAINS(list_space(needle, bench.context("n=8")).why_empty, "too large to list");
}

TEST_CASE("few variants among very many combinations are all found, or those that were met") {
  std::string values = "1";
  for (int value = 2; value <= 32; ++value) values += ", " + std::to_string(value);
  Workbench bench;
  const auto space = [&](const std::string& names, const std::string& constraint) {
    std::string manifest = "constraints: " + constraint + "\nparameters:\n";
    for (const char name : names) manifest += "  " + (name + (": [" + values + "]\n"));
    const Family& family = bench.load(manifest + plain_steps);
    return list_space(family, bench.context("n=8"));
  };
  // Five factors of 2, each dealt to one of five parameters.
  const Space whole = space("ABCDE", "A * B * C * D * E == 32");
  CHECK(whole.configs.size() == 126);
  CHECK_FALSE(whole.estimated_size);
  // The walk gets through the last four parameters, and no draw is likely to be valid.
  const Space part = space("ABCDEFGH", "A * B * C * D * E * F * G * H == 32");
  CHECK(part.configs.size() >= 56);
  CHECK(part.estimated_size.value() >= part.configs.size());
}

TEST_CASE("the hotspot space has its known size") {
  const std::string problem = shell_quoted(source_path("tests/tuner/data/twice/twice.yaml")) +
                              " n=256 --arch sm_90a --family " +
                              shell_quoted(source_path("tests/generator/space/data/hotspot.yaml"));
  CHECK(count_variants(Sandbox(), problem) == 349'853);
}

TEST_CASE("the device's limits apply to the launches that run") {
  Workbench bench;
  const auto space = [&](const std::string& values, const std::string& launch, const char* arch) {
    const Family& family =
        bench.load("parameters: {x: " + values + "}\nsteps: {launch: copy, " + launch + "}\n");
    return listed(family, bench.context("n=8", arch));
  };
  const std::string shared = "grid: 1, block: 1, shared_bytes: x * 1024";
  CHECK(space("[163, 164, 227, 228]", shared, "sm_80") == "x=163;");
  CHECK(space("[163, 164, 227, 228]", shared, "sm_90a") == "x=163;x=164;x=227;");
  CHECK(space("[1, 16, 32]", "grid: 32, block: 1, cluster: x", "sm_80") == "x=1;");
  CHECK(space("[1, 16, 32]", "grid: 32, block: 1, cluster: x", "sm_90a") == "x=1;x=16;");
  CHECK(space("[32, 33]", "grid: 1, block: [x, 32]", "host") == "x=32;");
  CHECK(space("[65535, 65536]", "grid: [x, x], block: 1", "sm_80") == "x=65535;");
  CHECK(space("[2000, 3000]", "grid: 1, block: x, when: x < 2500", "sm_80") == "x=3000;");
}

TEST_CASE("atomics and the workspace limit narrow a space") {
  Workbench bench;
  const Family& family = bench.load(R"(parameters: {x: [0, 1, 2]}
atomics: x == 2
scratch:
  first: {type: u8, count: 10}
  second: {type: u8, count: x}
)" + plain_steps);
  BuildContext context = bench.context("n=8");
  CHECK(listed(family, context) == "x=0;x=1;");
  context.deterministic = false;
  CHECK(listed(family, context) == "x=0;x=1;x=2;");
  context.max_workspace = 257;  // The second buffer starts at 256.
  CHECK(listed(family, context) == "x=0;x=1;");
  context.max_workspace = 10;
  CHECK(listed(family, context) == "x=0;");
}

TEST_CASE("pins narrow a space, and an empty one says why") {
  Workbench bench;
  const Family& family = bench.load(
      "requires: arch >= 80\nparameters: {x: [1, 2], y: [0.5, 1.0]}\nconstraints: x * 4 <= n\n" +
      plain_steps);
  std::vector<Setting> settings = split_key("n=8 y=1");
  const Scope pins = take_pins(settings, {&family});
  CHECK(settings.size() == 1);
  CHECK(listed(family, bench.context("n=8"), pins) == "x=1 y=1;x=2 y=1;");
  CHECK(find_configuration(family, "x=2 y=1") == Configuration{1, 1});
  CHECK_FALSE(find_configuration(family, "x=3 y=1"));
  CHECK(listed(family, bench.context("n=3")) == "no variant meets x * 4 <= n");
  CHECK(listed(family, bench.context("n=8", "sm_75")) == "it requires arch >= 80");
  CHECK(listed(family, bench.context("n=8"), {{"z", Integer{1}}}) == "it has no parameter z");
}

TEST_CASE("a pin finds its value where one family has words and another numbers") {
  Workbench words;
  Workbench numbers;
  const std::vector families{&words.load("parameters: {x: [none, a]}\n" + plain_steps),
                             &numbers.load("parameters: {x: [0, 1]}\n" + plain_steps)};
  std::vector<Setting> settings = split_key("x=1");
  CHECK(take_pins(settings, families).at("x") == Value(Integer{1}));
  settings = split_key("x=a");
  CHECK(take_pins(settings, families).at("x") == Value(std::string("a")));
}

TEST_CASE("a division by zero is a mistake only in a variant that nothing else rejects") {
  Workbench bench;
  const std::string start = "parameters: {x: [0, 2], y: [1]}\nconstraints:\n  - ";
  const Family* family = &bench.load(start + "x >= y\n  - n % x == 0\n" + plain_steps);
  CHECK(listed(*family, bench.context("n=8")) == "x=2 y=1;");
  family = &bench.load(start + "n % x == 0\n" + plain_steps);
  CHECK(bench.complaint([&] { listed(*family, bench.context("n=8")); }) ==
        "family.yaml:5: in 'n % x == 0': division by zero");
}

TEST_CASE("the variants in gemm's spaces admit the problem that they are listed for") {
  const Operation gemm = load_operation("gemm");
  int checked = 0;
  for (const char* key :
       {"m=16 n=2048 k=8192", "m=2048 n=2048 k=1024 a=col b=row", "m=131 n=77 k=4099"}) {
    const BuildContext context{&gemm.signature, problem_from_key(gemm.signature, key),
                               typical_target("sm_90a", ""), Integer{256} << 20};
    const TestCase call = problem_cases(gemm, context.problem, 0).at(0);
    for (const Family& family : gemm.families) {
      const std::vector<Configuration> configs = list_space(family, context).configs;
      for (std::size_t i = 0; i < configs.size(); i += configs.size() / 40 + 1, ++checked) {
        const Variant variant{&family, configs[i]};
        const Node plan = instantiate(family.program, variant.values(), context).plan;
        std::string why;
        const bool admitted = admits(plan, call, context.target.sm_count, &why);
        CHECK_MESSAGE(admitted, variant.name(), ": ", why);
      }
    }
  }
  CHECK(checked > 0);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
