#include <fmt/format.h>

#include "tests/common/program.hpp"
#include "tests/tuner/backend/hip/rocm.hpp"

namespace tilesmith::test {
namespace {

std::string data_file(const std::string& name) {
  return shell_quoted(source_path("tests/gpu/data/" + name));
}

// Compiles the units side by side against the headers in the sandbox, and runs the program.
void check_program(const Sandbox& sandbox, const std::string& device,
                   const std::vector<std::string>& units, const std::string& definitions = "") {
  const bool cuda = device == "cuda";
  const bool hip = device == "hip";
  const std::string compiler = cuda ? "nvcc" : "${CXX:-c++}";
  const std::string flags = definitions + (hip ? rocm::include_flags() : "") +
                            (cuda ? "-Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror"
                                  : "-x c++ -Wall -Wextra -Werror");
  std::string script;
  for (const std::string& unit : units) {
    script += fmt::format("{} -std=c++17 {} -I. -c {} & ", compiler, flags, data_file(unit));
  }
  script += fmt::format("wait; {} *.o -o program {} -ldl -lpthread && ./program", compiler,
                        hip ? rocm::link_flags(rocm::path()) : "");
  CHECK(succeed(sandbox, script).out == "all right\n");
}

void plan_vocabulary(const std::string& device) {
  const Sandbox sandbox;
  const std::string tune = "tilesmith tune --trials 2 --device " + device + " ";
  succeed(sandbox, tune + data_file("scan/operation.yaml") + " n=1000");
  const std::string blur = data_file("blur/operation.yaml") + " height=16 width=64 source=";
  const bool textures =
      device != "hip" || count_variants(sandbox, blur + "texture --device hip") > 0;
  succeed(sandbox, tune + blur + (textures ? "texture" : "global"));
  for (const std::string operation : {"scan", "blur"}) {
    require_no_failed_trial(sandbox, operation);
    succeed(sandbox, fmt::format("tilesmith export {0} -o {0}.hpp", operation));
  }
  check_program(sandbox, device, {"vocabulary_program.cu"},
                textures ? "" : "-DBLUR_SOURCE='\"global\"' ");
}

void gemm_header(const std::string& device) {
  const Sandbox sandbox;
  const std::string tune = "tilesmith tune gemm dtype=f16 --trials 3 --device " + device;
  succeed(sandbox, tune + " m=64 n=64 k=128");
  succeed(sandbox, tune + " m=16 n=64 k=2048 split_k=4");
  succeed(sandbox, "tilesmith export gemm -o gemm.hpp");
  check_program(sandbox, device, {"gemm_program.cu", "gemm_second_unit.cu"});
}

void state_at_once(const std::string& device) {
  for (const std::string space : {"0", "1"}) {
    const Sandbox sandbox;
    succeed(sandbox, fmt::format("tilesmith tune {} SPACE={} --device {}",
                                 data_file("stateful/scale.yaml"), space, device));
    require_no_failed_trial(sandbox, "scale");
    if (device == "host") continue;  // It has no graphs.
    succeed(sandbox, "tilesmith export scale -o scale.hpp");
    check_program(sandbox, device, {"at_once_program.cu"});
  }
}

TEST_ON_EACH_DEVICE("calls at once share neither constant memory nor variables", state_at_once)
TEST_ON_EACH_DEVICE("users' operations run each kind of step in the tuner and in a header",
                    plan_vocabulary)
TEST_ON_EACH_DEVICE("a program gets right results from a gemm header", gemm_header)

}  // namespace
}  // namespace tilesmith::test
