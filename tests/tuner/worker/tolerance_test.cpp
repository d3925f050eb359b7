// What the checks of a user's own kernel let pass, and what they do not.
#include <fmt/format.h>

#include <cmath>

#include "support/npy.hpp"
#include "tests/common/arrays.hpp"

namespace tilesmith::test {
namespace {

// A kernel of one thread over `n` elements, whose `way` 0 is the reference. One binary has all the
// ways, so that a test costs one compilation.
struct Ways : Sandbox {
  Ways(const std::string& buffers, const std::string& signature, const std::string& body,
       const std::string& more = "") {
    write("ways.cu",
          fmt::format(
              "using namespace tilesmith;\n__global__ void ways({}, int n, int way) {{\n{}\n}}",
              signature, body));
    write("ways.yaml", fmt::format(R"(template: ways.cu
sizes: [n]
buffers: {{{}}}
parameters: {{way: [0, 1, 2]}}
steps: {{launch: ways, grid: 1, block: 1, arguments: [X, Y, {{i32: n}}, way]}}
{}
)",
                                   buffers, more));
  }

  Result tune(const std::string& device, int n) const {
    return run(
        fmt::format("tilesmith tune ways.yaml n={} --strategy exhaustive --device {}", n, device));
  }

  // Way 1 is right, and way 2 is not.
  void check_told_apart(const std::string& device, int n) const {
    const Result result = tune(device, n);
    INFO(result.err);
    REQUIRE(result.status == 0);
    const Records trials = query(*this, "tilesmith trials ways").where("stage", "search");
    CHECK(trials.where("outcome", "ok").values("way") == std::set<std::string>{"0", "1"});
    CHECK(trials.where("outcome", "wrong_result").values("way") == std::set<std::string>{"2"});
  }
};

TEST_SUITE_BEGIN("checks");

void cancelling_terms(const std::string& device) {
  // The terms are squares less their mean, so the sum is far smaller than what it is made of.
  const Ways ways("X: {type: f32, columns: n}, Y: {type: f32, columns: 1, output: true}",
                  "const float* x, float* y", R"(
    double exact = 0;
    float sum = 0;
    for (int i = 0; i < n; ++i) {
      exact += double(x[i]) * x[i] - 1 / 3.0;
      if (way < 2 || i != 1) sum += x[i] * x[i] - 1 / 3.0f;
    }
    *y = way == 0 ? exact : sum;)",
                  "requires: n == 20000");
  ways.check_told_apart(device, 20000);
}

void beside_masks(const std::string& device) {
  for (const std::string mask : {"-1e9f", "-1 / (0.0f * n)"}) {
    const Ways ways("X: {type: f32, columns: 16 * n}, Y: {type: f32, columns: n, output: true}",
                    "const float* x, float* y", R"(
      for (int i = 0; i < n; ++i) {
        float sum = 0;
        for (int j = way == 2; j < 16; ++j) sum += x[16 * i + (way == 0 ? j : 15 - j)];
        y[i] = i % 8 == 0 ? sum : )" + mask + ";\n}");
    ways.check_told_apart(device, 256);
  }
}

void long_positive_sum(const std::string& device) {
  const Ways ways("X: {type: f32, columns: n}, Y: {type: f32, columns: 1, output: true}",
                  "const float* x, float* y", R"(
    double exact = 0;
    float sum = 0;
    for (int i = way == 2; i < n; ++i) exact += x[i] * x[i], sum += x[i] * x[i];
    *y = way == 0 ? exact : sum;)",
                  "requires: n == 300000");
  ways.check_told_apart(device, 300000);
}

void long_mean(const std::string& device) {
  const Ways ways("X: {type: f32, columns: n}, Y: {type: f32, columns: 1, output: true}",
                  "const float* x, float* y", R"(
    double exact = 0;
    float sum = 0;
    for (int i = 0; i < n; ++i) {
      if (way < 2 || i % 2048 != 0) exact += x[i] * x[i];
      sum += x[i] * x[i] / n;
    }
    *y = way == 1 ? sum : exact / n;)",
                  "requires: n == 1000000");
  ways.check_told_apart(device, 1000000);
}

// Way 1 is right only for the inputs that the fill has.
void long_mean_without_zeros(const std::string& device) {
  for (const std::string input :
       {"f32, fill: {uniform: [1, 2]}", "i32, fill: {integers: [1, 99]}"}) {
    const Ways ways(
        "X: {columns: n, type: " + input + "}, Y: {type: f32, columns: 1, output: true}",
        "const " + input.substr(0, 3) + "* x, float* y", R"(
      double sum = 0;
      for (int i = 0; i < n; ++i) {
        if (way < 2 || i % 2048 != 0) sum += way == 1 ? double(x[i]) * x[i] / x[i] : x[i];
      }
      *y = sum / n;)",
        "requires: n == 1000000");
    ways.check_told_apart(device, 1000000);
  }
}

// Zeros do not shorten this sum, and way 2 is right on tiny calls.
void long_mean_of_exponentials(const std::string& device) {
  const Ways ways("X: {type: f32, columns: n}, Y: {type: f32, columns: 1, output: true}",
                  "const float* x, float* y", R"(
    double exact = 0;
    float sum = 0;
    for (int i = 0; i < n; ++i) {
      if (way < 2 || i % 4096 != 4095) exact += expf(x[i]);
      sum += expf(x[i]) / n;
    }
    *y = way == 1 ? sum : exact / n;)");
  const auto tune = [&](int way) {
    return ways.run(fmt::format(
        "tilesmith tune ways.yaml n=1000000 way={0} --db {0}.db --device {1}", way, device));
  };
  CHECK(tune(1).status == 0);
  CHECK_CONTAINS(tune(2).err, "on the inputs at n=17639");
}

void tail_of_long_mean(const std::string& device) {
  const Ways ways("X: {type: f32, columns: n}, Y: {type: f32, columns: 1, output: true}",
                  "const float* x, float* y", R"(
    double exact = 0;
    float sum = 0;
    for (int i = 0; i < n - (way == 2 ? 8 : 0); ++i) exact += x[i] * x[i], sum += x[i] * x[i];
    *y = way == 1 ? sum / n : exact / n;)",
                  "requires: n == 1000000");
  ways.check_told_apart(device, 1000000);
}

void masks_from_integers(const std::string& device) {
  const Ways ways("X: {type: i32, columns: 64}, Y: {type: f32, columns: n, output: true}",
                  "const int* x, float* y", R"(
    for (int i = 0; i < n; ++i) {
      float sum = 0;
      for (int j = way == 2; j < 4; ++j) sum += 0.37f * x[i % 61 + (way == 0 ? j : 3 - j)];
      y[i] = sum - i % 64 * 1e5f * i;
    })",
                  "requires: n == 100000");
  ways.check_told_apart(device, 100000);
}

void among_masks(const std::string& device) {
  for (const std::string element : {"i % 50000 == 7 ? sum : -1e9f", "sum - i % 64 * 1e5f * i"}) {
    const Ways ways("X: {type: f32, columns: 64}, Y: {type: f32, columns: n, output: true}",
                    "const float* x, float* y", R"(
      for (int i = 0; i < n; ++i) {
        float sum = 0;
        for (int j = way == 2; j < 4; ++j) sum += x[i % 61 + (way == 0 ? j : 3 - j)];
        y[i] = )" + element + ";\n}",
                    "requires: n == 100000");
    ways.check_told_apart(device, 100000);
  }
}

void narrow_outputs(const std::string& device) {
  const Ways ways(
      "X: {type: bf16, rows: n, columns: 512}, Y: {type: bf16, columns: n, output: true}",
      "const bf16* x, bf16* y", R"(
    for (int i = 0; i < n; ++i) {
      float sum = 0;
      for (int j = way == 2; j < 512; ++j) sum += x[512 * i + (way == 0 ? j : 511 - j)];
      y[i] = bf16(sum);
    })");
  ways.check_told_apart(device, 64);
}

void histogram(const std::string& device) {
  const Ways ways("X: {type: f32, columns: n}, Y: {type: f32, columns: 16, output: true}",
                  "const float* x, float* y", R"(
    for (int bin = 0; bin < 16; ++bin) y[bin] = 0;
    for (int i = way == 2; i < n; ++i) y[int(x[i] * 7.9f + 8)] += 1;)",
                  "requires: n == 200000");
  ways.check_told_apart(device, 200000);
}

void wide_integers(const std::string& device) {
  // Only odd inputs with the top bit set show way 2's mistake.
  const Ways ways(
      "X: {type: u64, columns: n, fill: {integers: [0, 0xffffffffffffffff]}}, "
      "Y: {type: u64, columns: n, output: true}",
      "const u64* x, u64* y",
      "for (int i = 0; i < n; ++i) y[i] = x[i] - (way == 2 && x[i] >> 63 && x[i] % 2);");
  ways.check_told_apart(device, 64);
}

TEST_ON_EACH_DEVICE("a sum passes in any order, but not without a term", cancelling_terms)
TEST_ON_EACH_DEVICE("a mask hides no mistake beside it", beside_masks)
TEST_ON_EACH_DEVICE("a term is missed in a sum too long for any tolerance", long_positive_sum)
TEST_ON_EACH_DEVICE("terms are missed in a long mean", long_mean)
TEST_ON_EACH_DEVICE("terms are missed in a long mean of inputs that are never 0",
                    long_mean_without_zeros)
TEST_ON_EACH_DEVICE("terms are missed in a long mean that zeros do not shorten",
                    long_mean_of_exponentials)
TEST_ON_EACH_DEVICE("the last few terms are missed in a long mean", tail_of_long_mean)
TEST_ON_EACH_DEVICE("masks hide no mistake where all inputs are integers", masks_from_integers)
TEST_ON_EACH_DEVICE("masks hide no mistake, though they are nearly all there is", among_masks)
TEST_ON_EACH_DEVICE("a term is missed in a narrow output", narrow_outputs)
TEST_ON_EACH_DEVICE("a reference that jumps does not widen the tolerance", histogram)
TEST_ON_EACH_DEVICE("64-bit integers are drawn and compared with all their bits", wide_integers)

TEST_CASE("right kernels pass though their intermediate results are rounded") {
  const Ways ways("X: {type: f32, columns: n}, Y: {type: f32, columns: n, output: true}",
                  "const float* x, float* y", R"(
    double exact = 0;
    float sum = 0;
    for (int i = 0; i < n; ++i) exact += exp(double(x[i])), sum += expf(x[i]) * (way < 2 || i > 0);
    for (int i = 0; i < n; ++i) {
      y[i] = way == 0 ? (1 - cos(double(x[i]))) / exact : (1 - cosf(x[i])) / sum;
    })");
  ways.check_told_apart("host", 500);
}

TEST_CASE("a long mean's lost remainder shows in the shorter call") {
  const auto tune = [](const char* way, const char* keys) {
    const Ways ways("X: {type: f32, columns: n}, Y: {type: f32, columns: 1, output: true}",
                    "const float* x, float* y", R"(
      const int parts = n <= 1024 ? 1 : way == 0 ? 1 : way == 1 ? 1024 : (n + 4095) / 4096;
      double sum = 0;
      for (int i = 0; i < n - n % parts; ++i) sum += expf(x[i]);
      *y = sum / n;)",
                    keys);
    return ways.run(fmt::format("tilesmith tune ways.yaml n=1000000 way={} --device host", way));
  };
  CHECK_CONTAINS(tune("1", "").err, "on the inputs at n=17639");
  CHECK_CONTAINS(tune("2", "").err, "on the inputs at n=17639");
  CHECK_CONTAINS(tune("1", "requires: n % 4 == 0").err, "on the inputs at n=16796");
  // Other sizes may mean nothing beside such an argument.
  const Result guarded = tune("1", "arguments: {index: {type: i32, default: 7}}");
  CHECK(guarded.status == 0);
  CHECK_CONTAINS(guarded.err, "only if 1000000 <= n");
}

TEST_CASE("a sum that is too long only for a larger call still wins, with a guard") {
  const Ways ways("X: {type: f32, columns: n}, Y: {type: f32, columns: 1, output: true}",
                  "const float* x, float* y", R"(
    double exact = 0;
    float sum = 0;
    for (int i = 0; i < n; ++i) exact += x[i] * x[i], sum += x[i] * x[i];
    *y = (way == 0 ? exact : sum) / n;)");
  const Result result = ways.run("tilesmith tune ways.yaml n=1000000 way=1 --device host");
  CHECK(result.status == 0);
  CHECK_CONTAINS(result.err, "only if n <= ");
}

TEST_CASE("a sum passes though its roundings are large beside what is left of it") {
  const Ways ways(
      "X: {type: f32, columns: n, fill: {file: x.npy}}, Y: {type: f32, columns: 1, output: true}",
      "const float* x, float* y", R"(
    double exact = 0;
    float sum = 0;
    for (int i = way == 2; i < n; ++i) exact += x[i], sum += x[i];
    *y = way == 0 ? exact : sum;)");
  Reals terms(201, 1e-4);
  for (int i = 0; i < 100; ++i) {
    terms[i] = 1.5 + std::sin(i + 1);
    terms[101 + i] = -terms[i];
  }
  save_npy(ways.path("x.npy"), "f32", {201}, terms);
  ways.check_told_apart("host", 201);
}

TEST_CASE("answers in a file keep all the bits of their integers") {
  const Ways ways("X: {type: i32, columns: n, fill: 1}, Y: {type: i64, columns: n, output: true}",
                  "const int* x, i64* y",
                  "for (int i = 0; i < n; ++i) y[i] = (1LL << 62) + (way == 2 ? 0 : i + x[i]);",
                  "reference: {files: {Y: y.npy}}");
  std::vector<Integer> answers{(Integer{1} << 62) + 1, (Integer{1} << 62) + 2};
  OutputFile file(ways.path("y.npy"));
  npy_writer({2})({element_type("i64"), 0, 1, 1, 2, reinterpret_cast<char*>(answers.data())}, file);
  file.commit();
  ways.check_told_apart("host", 2);
}

TEST_CASE("doubles cannot be the answers to large integers") {
  const Ways ways("X: {type: i32, columns: n}, Y: {type: i64, columns: n, output: true}",
                  "const int* x, double* y",
                  "for (int i = 0; i < n; ++i) y[i] = 1e18 + 1e3 * x[i];",
                  "reference: {steps: {launch: ways, grid: 1, block: 1, arguments: [X, expected_Y, "
                  "{i32: n}, {i32: 0}]}}");
  CHECK_CONTAINS(ways.tune("host", 8).err, "Let the reference write Y itself");
}

TEST_CASE("a check that could not fail stops the problem, and names the inputs to set") {
  const auto tune = [](const std::string& fill, const std::string& output) {
    const Ways ways(
        fmt::format("X: {{type: f32, columns: n, fill: {}}}, Y: {{type: i32, output: true, {}}}",
                    fill, output),
        "const float* x, int* y", R"(
      if (way != 0) return;
      for (int i = 0; i < n; ++i) y[i] = x[i] > 128;)",
        "requires: n == 64");
    return ways.tune("host", 64);
  };
  const Result unchanged = tune("random", "columns: n, fill: 0");
  CHECK(unchanged.status == 1);
  CHECK_CONTAINS(unchanged.err, "leaves Y as it was. Give X a `fill`");
  CHECK_CONTAINS(tune("random", "columns: n").err, "every element of Y the same value");
  CHECK(tune("{uniform: [0, 255]}", "columns: n").status == 0);
}

TEST_CASE("a constant output beside a varying one stops the problem if other inputs move it") {
  const auto tune = [](const std::string& flag) {
    const Sandbox folder;
    folder.write("k.cu",
                 "__global__ void k(const float* x, float* y, int* f) {\n"
                 "const int i = blockIdx.x; y[i] = x[i]; f[i] = " +
                     flag + "; }");
    folder.write("k.yaml", R"(template: k.cu
sizes: {n: 32}
requires: n == 32
buffers:
  X: {type: f32, columns: n}
  Y: {type: f32, columns: n, output: true}
  F: {type: i32, columns: n, output: true}
parameters: {threads: [1]}
steps: {launch: k, grid: n, block: threads, arguments: [X, Y, F]}
)");
    return folder.run("tilesmith tune k.yaml --device host");
  };
  CHECK_CONTAINS(tune("x[i] > 30").err, "every element of F the same value");
  CHECK(tune("0").status == 0);
}

TEST_CASE("an output may be constant if that is the kernel's job, or if the inputs decide it") {
  const std::string output = "Y: {type: f32, columns: n, output: true}";
  const Ways fill("X: {type: f32, columns: 1, output: true}, " + output, "float* x, float* y",
                  "*x = 0;\nfor (int i = way == 2; i < n; ++i) y[i] = 3;");
  fill.check_told_apart("host", 32);
  const Ways broadcast("X: {type: f32, columns: 2}, " + output, "const float* x, float* y",
                       "for (int i = 0; i < n; ++i) y[i] = x[way == 2];");
  broadcast.check_told_apart("host", 32);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
