#include "runtime/packed_arguments.hpp"
#include "runtime/plan.hpp"
#include "tests/common/toolchain.hpp"
#include "tests/generator/workbench.hpp"

namespace tilesmith::test {
namespace {

// The reference takes plain arguments, so a member that arrives wrongly gives another result.
const std::string source = R"(
struct Scale { char sign; double factor; };
struct Listed { const float* x; int n; Scale scale; bool shifts; };
namespace named {
struct Arguments { TILESMITH_MEMBERS(Arguments) };
}
__global__ void listed(Listed p, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < p.n) y[i] = p.scale.sign * p.scale.factor * p.x[i] + p.shifts;
}
__global__ void declared(const named::Arguments p) {
  static_assert(tilesmith::same_type<decltype(p.x), const float*>);
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < p.n) p.y[i] = p.scale.sign * p.scale.factor * p.x[i] + p.shifts;
}
__global__ void plain(const float* x, float* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = 3.0 * x[i] + 1;
}
)";

const std::string struct_manifest = R"(
template: k.cu
sizes: {n: 100}
buffers:
  x: {type: f32, columns: n}
  y: {type: f32, columns: n, output: true}
parameters: {by_name: [0, 1]}
structs:
  Scale: {sign: {i8: 1}, factor: {f64: 3}}
steps:
  - launch: listed
    when: not by_name
    grid: ceil_div(n, 32)
    block: 32
    arguments: [[x, {i32: n}, [{i8: 1}, {f64: 3}], {bool: 7}], y]
  - launch: declared
    when: by_name
    grid: ceil_div(n, 32)
    block: 32
    arguments:
      - struct: named::Arguments
        members: {shifts: {bool: 7}, x: x, n: {i32: n}, scale: {struct: Scale}, y: y}
reference:
  steps: {launch: plain, grid: 1, block: 1, arguments: [x, y, {i32: n}]}
)";

void write_project(const Sandbox& folder, const std::string& yaml) {
  folder.write("k.cu", source);
  folder.write("k.yaml", yaml);
}

std::string passing(const std::string& argument) {
  return "steps: {launch: k, grid: 1, block: 1, arguments: [" + argument + "]}\n";
}

TEST_SUITE_BEGIN("manifest");

void structs_arrive(const std::string& device) {
  const Sandbox folder;
  write_project(folder, struct_manifest);
  succeed(folder, "tilesmith tune k.yaml --strategy exhaustive --device " + device);
  require_no_failed_trial(folder, "k");
  CHECK(query(folder, "tilesmith trials k").values("parameters").size() == 2);
}
TEST_ON_EACH_DEVICE("structs arrive, with listed members and with named ones", structs_arrive)

TEST_CASE("NVRTC's layout of a struct is compared with the manifest's" *
          doctest::skip(!toolchain::cuda_has("bin/nvcc"))) {
  const auto compiled = [](const std::string& old, const std::string& replacement) {
    const Sandbox folder;
    write_project(folder, with_edit(struct_manifest, old, replacement));
    const Result result = folder.run("tilesmith compile k.yaml by_name=0 --arch sm_80");
    return result.status == 0 ? "" : result.out + result.err;
  };
  CHECK(compiled("n: 100", "n: 99").empty());
  CHECK_CONTAINS(compiled(", {bool: 7}]", "]"),
                 "is 40 bytes, and its launch passes a struct of 32");
  CHECK_CONTAINS(compiled("factor: {f64", "factor: {i64"),
                 "passes Scale::factor as tilesmith::i64");
  CHECK_CONTAINS(compiled("sign: {i8: 1}, factor: {f64: 3}", "factor: {f64: 3}, sign: {i8: 1}"),
                 "at byte 0: check the order");
}

TEST_CASE("tensor maps, textures and aligned structs are packed at C's offsets") {
  Workbench bench;
  bench.load(
      passing("[{i16: -1}, {members: [{u8: 2}], align: 16}, {tensor_map: X, shape: 8, box: 8}, "
              "{texture: X, width: 2, height: 2, pitch: 8}]"));
  const auto found =
      runtime::schedule(bench.first_variant("n=8").plan, bench.context("n=8").known(), 0);
  REQUIRE(found);
  const runtime::PackedArguments packed(
      std::get<runtime::Launch>(found->commands.at(0)).arguments, runtime::Shifts::none(),
      [](const runtime::TensorMap&, runtime::Address, char* target) { *target = 3; },
      [](const runtime::Texture&, char*) { return 4U; });
  REQUIRE(packed.sizes == std::vector<long>{256});
  std::string expected(256, '\0');
  expected[0] = expected[1] = '\xff';
  expected[16] = 2;
  expected[64] = 3;
  expected[192] = 4;
  CHECK((std::string(static_cast<const char*>(packed.pointers[0]), 256) == expected));
}

TEST_CASE("a malformed struct is refused with its cause") {
  Workbench bench;
  const auto complaint = [&](const std::string& argument) {
    return bench.complaint([&] { bench.load(passing(argument)); });
  };
  CHECK_CONTAINS(complaint("[]"), "no members");
  CHECK_CONTAINS(complaint("{struct: S}"), "define it under `structs`");
  CHECK_CONTAINS(complaint("{members: {x: X}}"), "{struct: TYPE");
  CHECK_CONTAINS(complaint("{struct: S, members: {int: X}}"), "cannot name a member");
  CHECK_CONTAINS(complaint("{struct: S, members: {a: [X]}}"), "inside named members");
  CHECK_CONTAINS(complaint("{members: [X], align: 24}"), "power of two");
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
