#include "generator/export/header.hpp"
#include "runtime/host_module.hpp"
#include "tests/common/toolchain.hpp"
#include "tests/generator/workbench.hpp"

namespace tilesmith::test {
namespace {

using toolchain::cxx;
using toolchain::input;

// Tuned once for all tests. The parameters are pinned, so that the winners are known.
const Sandbox& tuned_scale() {
  static const Sandbox folder;
  static const Result setup = folder.run(
      "cp " + input("generator/export/data/scale") +
      "-r . && export TILESMITH_DEVICE=host && "
      "tilesmith tune scale/operation.yaml rows=40 columns=96 width=2 threads=8 && "
      "LAUNCH_LOG=$PWD/tuner.log tilesmith tune scale/operation.yaml rows=2 columns=16 width=4 "
      "threads=2 && tilesmith export scale -o scale.hpp && "
      "tilesmith export scale -o scale_constants.hpp --form constants");
  REQUIRE_MESSAGE(setup.status == 0, setup.err);
  return folder;
}

const Sandbox& scale_program() {
  const Sandbox& folder = tuned_scale();
  static const Result build =
      folder.run(cxx() + input("generator/export/data/scale_user.cpp") +
                 input("generator/export/data/scale_elsewhere.cpp") + "-o user -ldl");
  REQUIRE_MESSAGE(build.status == 0, build.err);
  return folder;
}

// Guards that use every operator, on problems whose distances tie. Most decline m = 5000, which
// leaves calls for the other card and the general variant.
ExportBundle awkward_bundle(const std::string& image) {
  const runtime::DeviceIdentity here = runtime::host::Platform::device();
  ExportBundle bundle{"", "host", R"((signature "fill" (size "m") (size "n")
      (attribute "layout" (choices "row" "col"))
      (argument "pitch" "u32" (if (== layout "row") n m)) (argument "gain" "f64" 1)
      (buffer "Y" "f32" (* m n) 1)))"};
  const auto add = [&](const std::string& problem, const std::string& guard,
                       const std::string& rest = R"((guard "" (< m 5000)))") -> ExportedKernel& {
    const std::string plan =
        "(plan (guard \"a \\\\\" " + to_notation(parse_expression(guard)) + ")" + rest + ")";
    bundle.kernels.push_back({here.name, here.architecture, problem, false, "plain",
                              "general=1 id=" + std::to_string(bundle.kernels.size()), plan,
                              image});
    return bundle.kernels.back();
  };
  add("m=16 n=16", "aligned(Y, 16) and pitch % 4 == 0");
  add("m=16 n=16 pitch=40", "pitch - 41 < 0");
  add("m=36 n=16", "m % n != 1 and (m - 50) // 7 != -4 and (m - 50) % 7 != 2");
  add("m=64 n=64 gain=0.5", "gain < 1 or m / 3 > n");
  add("m=64 n=64", "n in [2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096]");
  add("m=512 n=8", "(2 ** (n % 5) & 6 | m >> 9 ^ 1 << n % 2) > 1 and 2 ** -(n % 3) > 0.3");
  add("m=4 n=512", "size_of('f64' if m > 2 else 'f16') == 8 and ('a' if n > 50 else 'b') == 'a'");
  add("m=2 n=2", "(m or 5) + (n and 2) > abs(min(m, 3) - max(n, 4)) and not ceil_div(m, 2) == 2");
  add("m=512 n=96", "floor(m / 7) + ceil(n / 7) + int(gain * 3) > 30 * sm_count",
      R"((scratch "a" n) (scratch "b" (* m n)) (max_workspace 33024))");
  add("m=24 n=24", "1", R"((guard "" (< m 5000)) (trait (if (% m 3) 8 1) 1) (trait (// 96 n) 4))");
  add("m=100 n=100", "n < 10", "").device = "another card";
  add("m=1 n=1", "1", "").general = true;
  add("m=1 n=1", "m == 48", "(cost (+ 0.5 (* 0.25 n)))").general = true;
  add("m=1 n=1", "m == 48", "(cost (+ (* 0.125 m) (/ 9 n)))").general = true;
  add("m=16 n=16 layout=col", "pitch % 8 == 0");
  add("m=16 n=16 layout=col pitch=40", "n > 7");
  return bundle;
}

void write_awkward_headers(const Sandbox& folder) {
  // The launcher chooses only a kernel whose binary loads. The plans launch nothing.
  succeed(folder, "${CXX:-g++} -shared -nostdlib -s -x c /dev/null -o empty.so");
  ExportBundle bundle = awkward_bundle(folder.read("empty.so"));
  bundle.cpp_namespace = "launcher";
  folder.write("launcher.hpp", launcher_header(bundle));
  bundle.cpp_namespace = "constants";
  folder.write("constants.hpp", constants_header(bundle));
}

TEST_SUITE_BEGIN("export");

TEST_CASE("a program of two translation units gets right results and statuses, in threads") {
  succeed(scale_program(), "./user");
}

TEST_CASE("the exported header issues the same launches as the tuner") {
  const Sandbox& folder = scale_program();
  succeed(folder, "rm -f header.log && LAUNCH_LOG=header.log ./user once");
  const std::string call = folder.read("header.log");
  REQUIRE(call ==
          "2x16 set_one<4> grid 1,1 block 1: 0 0\n"
          "2x16 add_row<4> grid 2,1 block 2: 0 64\n"
          "2x16 add_row<4> grid 2,1 block 2: 1 80\n"
          "2x16 finish<4> grid 16,2 block 1: 2 0\n");
  CHECK_CONTAINS(folder.read("tuner.log"), call);
  // Every call of the winner that the tuner checked or timed. The audit tries other factors too.
  const std::string tuned =
      succeed(folder, "grep '^2x16 .*<4>' tuner.log | sed '/finish/s/: [^ ]*/: 2/'").out;
  std::string repeated = call;
  while (repeated.size() < tuned.size()) repeated += call;
  CHECK((tuned == repeated));
}

TEST_CASE("the constants form chooses as the launcher does") {
  const Sandbox folder;
  write_awkward_headers(folder);
  succeed(folder, cxx() + input("generator/export/data/agreement.cpp") + "-o user -ldl && ./user");
}

TEST_CASE("nvcc compiles both forms with no warning" *
          doctest::skip(!toolchain::cuda_has("bin/nvcc"))) {
  const Sandbox& folder = tuned_scale();
  write_awkward_headers(folder);
  folder.write("all.cu", "#include \"constants.hpp\"\n#include \"" +
                             source_path("tests/generator/export/data/scale_user.cpp") +
                             "\"\nstatic_assert(constants::select({0, 0}, {"
                             "constants::configs[0].architecture}) != nullptr);\n");
  succeed(folder, toolchain::nvcc() + "-c all.cu");
}

TEST_CASE("the same database gives the same bytes, wherever it lies") {
  const Sandbox& original = tuned_scale();
  const Sandbox other;
  other.write("copy.db", original.read("tilesmith.db"));
  CHECK((other.run("tilesmith export scale --db copy.db").out == original.read("scale.hpp")));
  CHECK((other.run("tilesmith export scale --db copy.db --form constants").out ==
         original.read("scale_constants.hpp")));
}

TEST_CASE("a winner whose source was edited is refused, and one whose source is gone ships") {
  const Sandbox& folder = tuned_scale();
  const std::string source = folder.read("scale/staged.cu");
  folder.write("scale/staged.cu", source + "int edit;\n");
  const Result edited = folder.run("tilesmith export scale -o edited.hpp");
  const Result gone = folder.run("rm scale/staged.cu && tilesmith export scale");
  folder.write("scale/staged.cu", source);

  CHECK(edited.status == 1);
  CHECK_CONTAINS(edited.err, "staged.cu was edited");
  CHECK_FALSE(std::filesystem::exists(folder.path("edited.hpp")));
  CHECK_CONTAINS(gone.err, "staged.cu, which is not here");
  CHECK((gone.out == folder.read("scale.hpp")));
}

TEST_CASE("an exported gemm is right on tuned, odd and unaligned calls") {
  const Sandbox folder;
  succeed(folder,
          "tilesmith tune gemm m=32 n=32 k=64 dtype=f32 --family portable --device host "
          "--trials 1 && tilesmith export gemm -o gemm.hpp && " +
              cxx() + input("generator/export/data/gemm_user.cpp") + "-o user -ldl && ./user");
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
