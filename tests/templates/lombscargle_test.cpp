#include <fmt/format.h>

#include "generator/manifest/operation.hpp"
#include "runtime/plan.hpp"
#include "tests/common/program.hpp"
#include "tests/common/toolchain.hpp"
#include "tests/templates/data/scipy_periodograms.hpp"
#include "tests/tuner/backend/hip/rocm.hpp"
#include "tuner/backend/host/host.hpp"

namespace tilesmith::test {
namespace {

constexpr const char* scipy_file = "tests/templates/data/scipy_periodograms.txt";

// On the host, all but the last split the samples.
constexpr const char* direct_by_table =
    "dtype=f64 spacing=any --family direct sine=table staging=constant thread_frequencies=2 "
    "unroll=2 split_blocks=4";
constexpr const char* direct_by_float_pairs =
    "dtype=f32 spacing=any --family direct phase=float_pair staging=global thread_frequencies=1 "
    "unroll=2 split_blocks=8";
constexpr const char* even_by_polynomials =
    "dtype=f64 spacing=even --family even_grid sine=polynomial thread_centres=1 thread_offsets=2 "
    "unroll=2 tile_samples=16 split_blocks=3";
constexpr const char* even_in_f32 =
    "dtype=f32 spacing=even --family even_grid phase=f64 thread_centres=1 thread_offsets=2 "
    "unroll=1 tile_samples=32 split_blocks=1";

std::string tune_on_host(const std::string& operation, const std::string& variant) {
  return fmt::format(
      "tilesmith tune {} samples=150 frequencies=100 threads=64 resident_blocks=4 {} "
      "--device host --trials 1 --timeout 30s",
      operation, variant);
}

TEST_CASE("lombscargle's reference gives SciPy's values") {
  const Operation operation = load_operation("lombscargle");
  const std::unique_ptr<Device> device = open_host_device(0);
  const Scope problem = problem_from_key(operation.signature, "samples=1 frequencies=1 dtype=f64");
  const Instance instance = instantiate(
      operation.reference, {}, {&operation.signature, problem, {"host", host_architecture(), 1}});
  const Compilation compilation = make_host_compiler()->compile(instance.source, "");
  REQUIRE_MESSAGE(compilation.ok(), compilation.log);
  const Code code = device->load(compilation.image);

  const std::vector<Periodogram> cases = read_periodograms(source_path(scipy_file));
  REQUIRE(cases.size() == 11);
  for (const Periodogram& expected : cases) {
    std::vector<double> power(expected.omega.size(), -1);
    Scope call = problem;
    call["samples"] = std::ssize(expected.times);
    call["frequencies"] = std::ssize(expected.omega);
    call["precenter"] = Integer{expected.precenter};
    call["normalize"] = Integer{expected.normalize};
    call["times"] = reinterpret_cast<Integer>(expected.times.data());
    call["values"] = reinterpret_cast<Integer>(expected.values.data());
    call["omega"] = reinterpret_cast<Integer>(expected.omega.data());
    call["expected_power"] = reinterpret_cast<Integer>(power.data());
    call["sm_count"] = Integer{1};
    device->run(code(runtime::schedule(instance.plan, call, 0).value().commands));
    CHECK_MESSAGE(expected.matches(power, 0, 0), expected.name);
  }
}

TEST_CASE("lombscargle's families pass their checks, and their header gives SciPy's values") {
  const Sandbox sandbox;
  for (const char* variant :
       {direct_by_table, direct_by_float_pairs, even_by_polynomials, even_in_f32}) {
    succeed(sandbox, tune_on_host("lombscargle", variant));
  }
  require_no_failed_trial(sandbox, "lombscargle");
  succeed(sandbox, fmt::format("tilesmith export lombscargle -o lombscargle.hpp && "
                               "{} -I{} {} -o user -ldl && ./user {}",
                               toolchain::cxx(), shell_quoted(source_path("")),
                               toolchain::input("templates/data/lombscargle_user.cpp"),
                               shell_quoted(source_path(scipy_file))));
}

TEST_CASE("lombscargle's checks catch the shortcuts that are right only on easy data") {
  struct Fault {
    const char *file, *edit, *variant, *caught_by;
  };
  for (const auto& [file, edit, variant, caught_by] :
       {Fault{"sines.cuh", "s/low(float(value - high))/low(0)/", direct_by_float_pairs, "decade"},
        Fault{"power.cuh", "s/Real(0x1p-6)/Real(0x1p-30)/", even_in_f32, "samples=2 "},
        Fault{"even_grid.cu", "s/0x1p-50 /0x1p-20 /", even_by_polynomials, "pulsar"}}) {
    const Sandbox sandbox;
    succeed(sandbox, fmt::format("cp -r {} . && sed -i '{}' templates/lombscargle/{}",
                                 shell_quoted(source_path("templates")), edit, file));
    CHECK(sandbox.run(tune_on_host("templates/lombscargle/operation.yaml", variant)).status == 1);
    const Records trials = query(sandbox, "tilesmith trials lombscargle");
    CHECK_CONTAINS(trials.where("outcome", "wrong_result").only().at("reason"), caught_by);
  }
}

void compile_both_families(const std::string& command) {
  const Sandbox sandbox;
  for (const char* family : {"direct dtype=f32", "even_grid dtype=f64 spacing=even"}) {
    const std::string arguments = " lombscargle samples=1024 frequencies=65536 --trials 1";
    CHECK(query(sandbox, command + arguments + " --family " + family).only().at("registers") != "");
  }
}

TEST_CASE("lombscargle compiles with NVRTC") {
  compile_both_families("tilesmith compile --arch sm_80");
}

TEST_CASE("lombscargle compiles with hiprtc" * doctest::test_suite("hip") *
          doctest::skip(!rocm::has("lib/libhiprtc.so"))) {
  compile_both_families("ROCM_PATH=" + shell_quoted(rocm::path()) +
                        " tilesmith compile --arch gfx942");
}

TEST_CASE("lombscargle's GPU variants pass their checks" * doctest::test_suite("gpu") *
          doctest::skip(!has_gpu())) {
  const Sandbox sandbox;
  sandbox.write("campaign.yaml",
                "{operation: lombscargle, problems: "
                "{samples: 3000, frequencies: 20000, dtype: [f64, f32], spacing: [any, even]}}");
  succeed(sandbox,
          "tilesmith tune campaign.yaml --strategy random --trials 8 --device " + gpu_backend());
  require_no_failed_trial(sandbox, "lombscargle");
}

}  // namespace
}  // namespace tilesmith::test
