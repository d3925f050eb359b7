// Captures the launches of data/program.cu, on a GPU and with a fake driver, and tunes them.
#include <fmt/format.h>

#include "support/files.hpp"
#include "tests/common/program.hpp"
#include "tests/common/toolchain.hpp"

namespace tilesmith::test {
namespace {

using toolchain::cuda_has;

std::string capture_data(const std::string& name) {
  return toolchain::input("tuner/capture/data/" + name);
}

std::string nvcc_for_program() {
  return toolchain::nvcc() + capture_data("program.cu") + "-o program -lcuda -L" +
         shell_quoted(toolchain::cuda_home() + "/lib64/stubs");
}

// A folder with the program and its kernels' source, for "cuda" or for "host" and the fake driver.
struct ProgramFolder : Sandbox {
  explicit ProgramFolder(const std::string& device) : device(device) {
    succeed(*this, "mkdir tmp && cp " + capture_data("kernels.cu") + ".");
    if (device == "cuda") {
      succeed(*this, nvcc_for_program() + " -arch=native");
      return;
    }
    const std::string cxx = toolchain::cxx_with_cuda() + "-Wno-missing-field-initializers ";
    succeed(*this, cxx + "-shared -fPIC " + capture_data("fake_cupti.cpp") +
                       "-o libcuda.so.1 && ln -s libcuda.so.1 libcupti.so.13 && " + cxx +
                       "-rdynamic -x c++ " + capture_data("program.cu") +
                       "-x none -L. -l:libcuda.so.1 -Wl,-rpath,$PWD -ldl -o program");
    environment = "CUDA_HOME=$PWD TILESMITH_CUDA_LIBRARIES=$PWD LD_LIBRARY_PATH=$PWD ";
  }

  std::string command(const std::string& options, const std::string& program) const {
    return fmt::format("{}TMPDIR=$PWD/tmp tilesmith capture {} -- {}", environment, options,
                       program);
  }

  Result capture(const std::string& options, const std::string& program) const {
    return run(command("--source kernels.cu --kernel " + options, program));
  }

  // Returns the manifest.
  std::string captured(const std::string& kernel, const std::string& options,
                       const std::string& program) const {
    const Result result = capture(kernel + " -o tuned " + options, program);
    REQUIRE_MESSAGE(result.status == 0, result.err);
    CHECK(result.out == succeed(*this, program).out);
    return read("tuned/" + kernel + ".yaml");
  }

  Records tuned(const std::string& kernel, int trials) const {
    succeed(*this, fmt::format("tilesmith tune tuned/{}.yaml --device {} --trials {}", kernel,
                               device, trials));
    return query(*this, "tilesmith trials " + kernel);
  }

  void check_tunes(const std::string& kernel) const {
    CHECK(tuned(kernel, 3).size() >= 3);
    require_no_failed_trial(*this, kernel);
  }

  std::string device;
  std::string environment;
};

void capture_and_tune(const std::string& device) {
  const ProgramFolder folder(device);
  const std::string smooth = folder.captured("smooth", "--launch 2", "./program smooth");
  CHECK_CONTAINS(smooth, "launch: smooth<Rows>");
  CHECK_CONTAINS(smooth, "['ceil_div(width, TILE_X)', 'ceil_div(height, TILE_Y * Rows)']");
  CHECK_CONTAINS(smooth, "default: {TILE_X: 16, TILE_Y: 16, Rows: 1}");
  CHECK_CONTAINS(smooth, "bytes: 14400 ");
  folder.check_tunes("smooth");

  CHECK_CONTAINS(folder.captured("clamp", "", "./program clamp"), "{f64: 4.5}");
  folder.check_tunes("clamp");

  const std::string convolve = folder.captured("convolve", "", "./program convolve");
  CHECK_CONTAINS(convolve, "{buffer: signal_filtered, offset: 500}");
  CHECK_CONTAINS(convolve, "block: [THREADS]");
  CHECK_CONTAINS(convolve, "tolerance: {relative: 2 ** -16, absolute: 2 ** -");
  CHECK_CONTAINS(convolve, "bytes: 1216 ");
  CHECK_CONTAINS(convolve, "Add what is read of signal_filtered.");
  folder.check_tunes("convolve");

  const std::string multiply = folder.captured("multiply", "", "./program multiply");
  CHECK_CONTAINS(multiply, "starts_columns: {type: i32");
  folder.check_tunes("multiply");

  // The block's size is a wrong guess here, and only the program's own passes.
  folder.captured("count", "", "./program count");
  const Records trials = folder.tuned("count", 6);
  CHECK(trials.values("block_x").size() == 6);
  CHECK(trials.where("outcome", "ok").values("block_x") == std::set<std::string>{"64"});

  CHECK(succeed(folder, "find tuned/* -perm /077; ls tmp").out.empty());
}

void capture_weak_answers(const std::string& device) {
  const ProgramFolder folder(device);
  CHECK_CONTAINS(folder.capture("add -o tuned", "./program add").err, "fills a and b at random");
  const Records trials = folder.tuned("add", 6);
  CHECK(trials.where("outcome", "wrong_result").values("block_x") == std::set<std::string>{"32"});
  CHECK(trials.where("outcome", "ok").values("block_x").size() == 5);

  CHECK_CONTAINS(folder.capture("spread -o tuned", "./program spread").err, "only 2 of the 256");
  succeed(folder, "sed -i 's/grid: .*/grid: 4/' tuned/spread.yaml");
  const Record skipping = folder.tuned("spread", 6).where("outcome", "wrong_result").only();
  CHECK(skipping.at("block_x") == "32");
  CHECK_CONTAINS(skipping.at("reason"), "on random inputs");

  CHECK_CONTAINS(folder.capture("keep -o tuned", "./program keep").err, "`order: any`");
  succeed(folder, "sed -i 's/^  kept: {/&order: any, /' tuned/keep.yaml");
  folder.check_tunes("keep");
  CHECK(query(folder, "tilesmith best keep").only().at("unchecked") == "seen");

  CHECK_CONTAINS(folder.captured("total", "", "./program total"), "atomics: true");
  folder.check_tunes("total");
}

void capture_each_call(const std::string& device) {
  const ProgramFolder folder(device);
  const std::string manifest = folder.captured("clamp", "", "./program clamp");
  succeed(folder, "mv tuned first");
  for (const std::string program :
       {"./program ex clamp", "./program ptsz clamp", "./program extra clamp", "./program threads",
        "./program graph clamp runtime clamp", "./program cooperative clamp",
        "sh -c './program count; ./program clamp & ./program clamp; wait'"}) {
    INFO(program);
    std::string again = folder.captured("clamp", "", program);
    if (const std::string line = "    cooperative: true\n"; program.find("coop") != line.npos) {
      REQUIRE(again.find(line) != line.npos);
      again.erase(again.find(line), line.size());
    }
    CHECK(again == manifest);
    succeed(folder, "diff -r first/clamp.data tuned/clamp.data && rm -r tuned");
  }
}

void list_and_refuse(const std::string& device) {
  const ProgramFolder folder(device);
  const Result listing = succeed(
      folder, folder.command("--format csv", "sh -c './program smooth count; ./program smooth'"));
  CHECK(listing.out.starts_with("kernel,percent,launches,total_ms,mean_ms,symbol\nsmooth<1>,"));
  CHECK_CONTAINS(listing.out, device == "host" ? ",6,0.054" : ",6,");
  CHECK_CONTAINS(listing.out, "\ncount,");

  const auto refusal = [&](const std::string& options, const std::string& program) {
    const Result result = folder.capture(options, program);
    CHECK(result.status == 1);
    CHECK(result.out == succeed(folder, program).out);
    CHECK(succeed(folder, "find . -name '*.yaml' -o -name '*.data'; ls tmp").out.empty());
    return result.err;
  };
  CHECK_CONTAINS(refusal("clamp", "./program graph clamp"), "only into a CUDA graph");
  CHECK_CONTAINS(refusal("clamp", "./program smooth"), "It launched:\n  smooth<1>");
  CHECK_CONTAINS(refusal("smooth --launch 4", "./program smooth"), "can be 3 at most");
  CHECK_CONTAINS(refusal("gather", "./program gather"), "rows holds addresses");
  CHECK_CONTAINS(refusal("clamp", "true"), "never started NVIDIA's driver");
  CHECK_CONTAINS(refusal("multiply --max-size 1MiB", "./program multiply"), "y lies in 2.0 MiB");
  CHECK_CONTAINS(refusal("multiply --window 1KiB", "./program multiply"), "the window of y");
  if (device == "host") {
    CHECK_CONTAINS(refusal("clamp", "env FAIL_COPY=1 ./program clamp"), "copy: planted failure");
    CHECK_CONTAINS(refusal("clamp", "env PROFILED=1 ./program clamp"), "without another profiler");
  }

  const std::string manifest =
      folder.captured("multiply", "--max-size 1MiB --window 6KiB", "./program multiply");
  CHECK_CONTAINS(manifest, "  y: {type: f64, columns: 768,");
  folder.check_tunes("multiply");
  CHECK_CONTAINS(folder.capture("multiply -o tuned", "./program multiply").err, "exists already");
  CHECK(folder.read("tuned/multiply.yaml") == manifest);
}

#define CAPTURE_TEST(name, body)                                               \
  TEST_CASE(name " (gpu)" * doctest::test_suite("gpu") *                       \
            doctest::skip(gpu_backend() != "cuda" || !cuda_has("bin/nvcc"))) { \
    (body)("cuda");                                                            \
  }                                                                            \
  TEST_CASE(name " (fake driver)" * doctest::skip(!cuda_has("include/cupti.h"))) { (body)("host"); }

CAPTURE_TEST("captured launches tune as they are", capture_and_tune)
CAPTURE_TEST("a capture of constant inputs, a compaction or a variable hides nothing",
             capture_weak_answers)
CAPTURE_TEST("every way to launch gives the same capture", capture_each_call)
CAPTURE_TEST("capture lists kernels, and refuses by name", list_and_refuse)

TEST_CASE("CUPTI's declarations match its headers" * doctest::skip(!cuda_has("include/cupti.h"))) {
  succeed(Sandbox(), toolchain::cxx_with_cuda() + "-std=c++20 -fsyntax-only -I" +
                         shell_quoted(source_path("")) + " " + capture_data("cupti_layout.cpp"));
}

TEST_CASE("nvcc builds the program that is captured" * doctest::skip(!cuda_has("bin/nvcc"))) {
  succeed(Sandbox(), nvcc_for_program());
}

TEST_CASE("the recorder exports only its entry point") {
  const Sandbox sandbox;
  sandbox.write("recorder.so", read_file(builtin("recorder.so")));
  CHECK(succeed(sandbox, "nm -D --defined-only recorder.so | cut -d' ' -f3").out ==
        "InitializeInjection\n");
}

TEST_CASE("a killed capture leaves none of the program's data") {
  const Sandbox sandbox;
  for (const char* signal : {"INT", "TERM", "HUP", "KILL"}) {
    CAPTURE(signal);
    sandbox.write("program", fmt::format("echo data >$TILESMITH_CAPTURE/saved && find tmp && "
                                         "kill -{} $PPID",
                                         signal));
    CHECK_CONTAINS(sandbox.run("mkdir tmp; TMPDIR=$PWD/tmp tilesmith capture -- sh program").out,
                   "/saved");
    succeed(sandbox, "timeout 60 sh -c 'until rmdir tmp; do sleep 0.01; done'");
  }
}

TEST_CASE("capture refuses bad input before it runs the program") {
  const Sandbox sandbox;
  sandbox.write("one.cu", "__global__ void one(float* x) { *x = 1; }\n");
  for (const auto& [options, message] :
       {std::pair{"--kernel one", "--kernel needs --source"},
        {"--source one.cu", "--source needs --kernel"},
        {"--kernel two --source one.cu", "defines no kernel two"},
        {"--kernel one --source none.cu", "cannot read none.cu"},
        {"--kernel one --source one.cu --launch 0", "--launch"},
        {"--kernel one --source one.cu -o one.cu/x", "cannot make one.cu/x"}}) {
    const Result result = sandbox.run(fmt::format("tilesmith capture {} -- echo ran", options));
    CHECK(result.status == 2);
    CHECK(result.out.empty());
    CHECK_CONTAINS(result.err, message);
  }
  CHECK_CONTAINS(sandbox.run("tilesmith capture -- ./absent").err, "cannot run ./absent");
  CHECK_CONTAINS(sandbox.run("tilesmith capture").err, "name a program");
}

}  // namespace
}  // namespace tilesmith::test
