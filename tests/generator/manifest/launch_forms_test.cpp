// Null pointers, vectors, raw bytes, variables, cooperative launches and a launch's own macros.
#include "generator/manifest/vector_types.hpp"
#include "tests/common/toolchain.hpp"
#include "tests/generator/workbench.hpp"
#include "tests/tuner/backend/hip/fake_rocm.hpp"
#include "tuner/backend/cuda/cuda.hpp"
#include "tuner/backend/symbols.hpp"

namespace tilesmith::test {
namespace {

const bool lacks_nvcc = !toolchain::cuda_has("bin/nvcc");

const std::string two_buffers = R"(
template: k.cu
sizes: {n: 64}
buffers:
  x: {type: f32, columns: n}
  y: {type: f32, columns: n, output: true}
)";

// Each value has its own place in the result, and the reference has none of them passed in.
const std::string forms_source = R"(
struct alignas(8) Single { float re, im; };
struct alignas(16) Double { double re, im; };
struct Triple { short a, b, c; };
struct Mixed { short tag; const float* x; float* none; char mark; Single pair; };
namespace cfg {
__constant__ float taps[4];
static __constant__ Triple scale;
}
namespace {
__device__ const float* where;
}
__device__ unsigned long long calls;
__constant__ float rate = 100;

__global__ void k(Mixed m, const float* bias, Double z, int raw, float* y) {
  const int i = threadIdx.x;
  const float passed = m.tag + 2 * m.mark + 4 * m.pair.re + 8 * m.pair.im + 16 * z.re + 32 * z.im + raw;
  y[i] = m.x[i] + (bias || m.none ? 1e6f : passed) + cfg::taps[i % 4] * rate + cfg::scale.c * where[i] + calls;
  __syncthreads();
  if (i == 0) ++calls;
}
__global__ void plain(const float* x, float* y, float given) {
  const int i = threadIdx.x;
  y[i] = x[i] + (258 + 6 + 4 + 16 + 48 + 128 + 513) + x[1 + i % 4] * given + -3 * x[i] + 9;
}
)";

const std::string forms_manifest = two_buffers + R"(requires: 5 <= n <= 64
arguments: {rate: {type: f32, default: 2}}
tolerance: {absolute: 0.001}
steps:
  - launch: k
    grid: 1
    block: n
    cooperative: true
    arguments:
      - [{bytes: "0201"}, x, null, {i8: 3}, {float2: [1, 2]}]
      - null
      - {cuDoubleComplex: [3, 4]}
      - {bytes: "01 02 00 00"}
      - y
    variables:
      cfg::taps: {buffer: x, offset: 1, count: 4}
      cfg::scale: {short3: [0, 0, -3]}
      where: x
      calls: {u64: 9}
      rate: rate
reference:
  steps: {launch: plain, grid: 1, block: n, arguments: [x, y, rate]}
)";

struct Project : Sandbox {
  Project(const std::string& source, const std::string& manifest) {
    write("k.cu", source);
    write("k.yaml", manifest);
  }
};

void forms_arrive(const std::string& device) {
  const Project project(forms_source, forms_manifest);
  succeed(project, "tilesmith tune k.yaml --device " + device);
  require_no_failed_trial(project, "k");
}

const std::string macros_source = R"(
#ifndef FACTOR
#define FACTOR 2
#endif
constexpr int SHIFT = 1;
__constant__ float extra;
extern "C" __global__ void k(const float* x, float* y) {
  y[threadIdx.x] = FACTOR * x[threadIdx.x] + SHIFT + extra;
}
extern "C" __global__ void plain(const float* x, float* y) {
  y[threadIdx.x] = 5 * (2 * (3 * x[threadIdx.x] + 1 + 10) + 1 + 20) + 7 + 30;
}
)";

const std::string macros_manifest = two_buffers + R"(requires: n <= 64
parameters: {first: [3, 4]}
tolerance: {absolute: 0.001}
steps:
  - {launch: k, grid: 1, block: n, arguments: [x, y], variables: {extra: {f32: 10}},
     macros: {FACTOR: first}}
  - {launch: k, grid: 1, block: n, arguments: [y, y], variables: {extra: {f32: 20}}}
  - {launch: k, grid: 1, block: n, arguments: [y, y], variables: {extra: {f32: 30}},
     macros: {FACTOR: 5, SHIFT: 7}}
reference:
  steps: {launch: plain, grid: 1, block: n, arguments: [x, y]}
)";

// `tune` is the start of a command.
void require_first_alone_passes(const Sandbox& project, const std::string& tune) {
  succeed(project, tune + " k.yaml --strategy exhaustive");
  const Records trials = query(project, "tilesmith trials k");
  CHECK(trials.where("parameters", "first=3").values("outcome") == std::set<std::string>{"ok"});
  CHECK(trials.where("parameters", "first=4").only().at("outcome") != "ok");
}

void macros_arrive(const std::string& device) {
  require_first_alone_passes(Project(macros_source, macros_manifest),
                             "tilesmith tune --device " + device);
}

TEST_SUITE_BEGIN("manifest");

TEST_ON_EACH_DEVICE("nulls, vectors, bytes and variables arrive", forms_arrive)
TEST_ON_EACH_DEVICE("each launch gets its own macros", macros_arrive)

TEST_CASE("a header sets variables for each call, and follows moved pointers") {
  const Project project(forms_source, forms_manifest);
  project.write("main.cpp", R"(#include <cstdio>
#include "k.hpp"
alignas(256) float x[2][64], y[64];
int main() {
  x[1][0] = x[1][1] = 1;
  for (const auto& [row, rate] : {std::pair{0, 2.0F}, {1, 2.0F}, {1, 10.0F}}) {
    if (tilesmith::k::run({64, rate}, x[row], y, nullptr, 0) != tilesmith::k::Status::ok) return 1;
    std::printf("%g ", y[0]);
  }
})");
  CHECK(succeed(project,
                "tilesmith tune k.yaml --device host >&2 && tilesmith export k -o k.hpp >&2 && " +
                    toolchain::cxx() + "main.cpp -ldl && ./a.out")
            .out == "982 982 990 ");
}

TEST_CASE("NVRTC and nvcc find the variables, and compare the arguments" *
          doctest::skip(lacks_nvcc)) {
  for (const std::string compiler : {"nvrtc", "nvcc"}) {
    const Project project(forms_source, forms_manifest + "compiler: " + compiler);
    const Operation operation = load_operation(project.path("k.yaml"));
    const BuildContext context{&operation.signature, read_problem(operation.signature, {}, {}),
                               typical_target("sm_80", {})};
    const Instance instance = Variant{&operation.families.at(0), {}}.instance(context);
    const Compilation compiled = make_nvrtc_compiler("sm_80")->compile(instance.source, "sm_80");
    REQUIRE_MESSAGE(compiled.ok(), compiled.log);
    const Node launch = *linked(instance.plan, compiled).find("launch");
    int found = 0;
    for (const Node& part : launch.children) {
      if (!part.is("constant") && !part.is("variable")) continue;
      const std::string& symbol = as_word(part[0].value);
      CHECK_MESSAGE(compiled.image.find('\0' + symbol + '\0') != std::string::npos, symbol);
      ++found;
    }
    CHECK(found == 5);
  }
  const Project wrong(macros_source, with_edit(macros_manifest, "[x, y]", "[x]"));
  CHECK_CONTAINS(wrong.run("tilesmith compile k.yaml --arch sm_80").err, "k@1 takes 2 argument(s)");
}

TEST_CASE("vector types are laid out as CUDA's are" *
          doctest::skip(!toolchain::cuda_has("include/cuComplex.h"))) {
  std::vector<std::string> names{"dim3", "cuComplex", "cuFloatComplex", "cuDoubleComplex"};
  for (const std::string stem : {"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong",
                                 "longlong", "ulonglong", "float", "double"}) {
    for (const char count : {'1', '2', '3', '4'}) names.push_back(stem + count);
  }
  std::string text = "#include <cuComplex.h>\n";
  for (const std::string& name : names) {
    const VectorType type = find_vector_type(name).value();
    text += fmt::format("static_assert(sizeof({0}) == {1} && alignof({0}) == {2});\n", name,
                        type.count * runtime::element_type(type.element).bytes, type.alignment);
  }
  const Sandbox folder;
  folder.write("a.cpp", text);
  succeed(folder, toolchain::cxx_with_cuda() + "-Wno-deprecated-declarations -fsyntax-only a.cpp");
}

TEST_CASE("a launch that cannot be made on the host is refused with its remedy") {
  const auto refusal = [](const std::string& old, const std::string& replacement) {
    const Result result = Project(forms_source, with_edit(forms_manifest, old, replacement))
                              .run("tilesmith tune k.yaml --device host");
    CHECK(result.status != 0);
    return result.err;
  };
  CHECK_CONTAINS(refusal("grid: 1", "grid: 2"), "needs a GPU, or a grid of one block");
  CHECK_CONTAINS(refusal("{u64: 9}", "{u32: 9}"), "calls has 8 bytes and its value 4");
  CHECK_CONTAINS(refusal("count: 4", "count: 5"), "lower `count`");
  CHECK_CONTAINS(refusal(", count: 4", ""), "'count' is missing");
  CHECK_CONTAINS(refusal("\"0201\"", "\"021\""), "two hexadecimal digits");
  CHECK_CONTAINS(refusal("[1, 2]", "[1]"), "give float2 a list of 2");
  CHECK_CONTAINS(refusal("cooperative: true", "macros: {ABSENT: 1}"),
                 "does not use the macro ABSENT");
}

TEST_CASE("only the variables of steps that may run must exist") {
  Workbench bench;
  bench.load(R"(parameters: {tile: [1, 2]}
steps:
  - {launch: k, grid: 1, block: 1, when: tile == 2, variables: {never: {i32: 1}}}
  - {launch: k, grid: 1, block: 1, when: n > 100, variables: {sometimes: {i32: 1}}}
)");
  CHECK(bench.first_variant("n=8").source.variables == std::vector<std::string>{"sometimes"});
  bench.load(R"(constants: [n]
steps: {launch: k, grid: 1, block: 1, when: n > 100, variables: {large: {i32: 1}}}
)");
  CHECK(bench.first_variant("n=8").source.variables.empty());
  CHECK(bench.first_variant("n=200").source.variables.size() == 1);
}

TEST_CASE("HIP launches cooperatively, and from several binaries" * doctest::skip(no_headers)) {
  const auto manifest = [](const std::string& grid) {
    return with_edit(macros_manifest, "grid: 1,", "cooperative: true, grid: " + grid + ",");
  };
  const std::string tune = "tilesmith tune --device hip --timeout 30s";
  const std::string& environment = fake_rocm().environment;
  require_first_alone_passes(Project(macros_source, manifest("2")), environment + tune);
  CHECK_CONTAINS(Project(macros_source, manifest("33")).run(environment + tune + " k.yaml").err,
                 "has 33 blocks, and the device runs 32 at once");
  CHECK_CONTAINS(Project(macros_source, manifest("2"))
                     .run(environment + "FAKE_ROCM_OLD=1 " + tune + " k.yaml")
                     .err,
                 "leaves cooperative launches out of graphs");
}

TEST_CASE("nvcc takes a spaced pragma, and NVRTC points to nvcc" * doctest::skip(lacks_nvcc)) {
  const auto source = [](const std::string& body, const std::string& compiler) {
    return Source{"#define COUNT 2\n__global__ void k(float* y, int n) {\n" + body + "\n}\n",
                  {"k"},
                  {},
                  compiler};
  };
  const auto compiler = make_nvrtc_compiler("sm_80");
  const Compilation spaced = compiler->compile(
      source(" # pragma  unroll COUNT\nfor (int i = 0; i < n; ++i) y[i] = 0;", "nvcc"), "sm_80");
  CHECK_MESSAGE(spaced.ok(), spaced.log);
  CHECK_CONTAINS(compiler->compile(source("*y = INFINITY;", ""), "sm_80").log, "`compiler: nvcc`");
  const std::string typo = compiler->compile(source("*y = mistyped;", ""), "sm_80").log;
  CHECK_CONTAINS(typo, "mistyped");
  CHECK(typo.find("compiler: nvcc") == std::string::npos);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
