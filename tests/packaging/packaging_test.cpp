// Installing, and fitting into other people's builds. from_git and with_pip, beside this file, have
// the checks that need a second build.
#include "tests/common/long.hpp"
#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

const std::filesystem::path build = std::filesystem::read_symlink("/proc/self/exe").parent_path();

// A build folder that has been copied to another machine cannot be installed from.
const bool cannot_install = !std::filesystem::exists(build / "CPackConfig.cmake") ||
                            std::getenv("TILESMITH_SOURCE") != nullptr;

TEST_SUITE_BEGIN("packaging");

TEST_CASE("an installed and moved tilesmith tunes, and keeps a CMake project's header current" *
          doctest::skip(cannot_install)) {
  const Twice twice;
  succeed(twice,
          "cmake --install " + shell_quoted(build) + " --prefix first && mv first 'a prefix'");
  const std::string tune = "'a prefix/bin/'" + Twice::tune_command("");
  succeed(twice, tune + "n=16 threads=8");
  twice.write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)
find_package(tilesmith 0.1 REQUIRED)
tilesmith_add_header(tuned OPERATION twice DATABASE tilesmith.db HEADER tuned/twice.hpp
  OPTIONS --form constants --namespace tuned)
add_executable(user user.cpp)
target_link_libraries(user PRIVATE tuned)
)");
  twice.write("user.cpp", R"(#include "tuned/twice.hpp"
int main() { return tuned::select({64}, {tuned::configs[0].architecture})->threads; }
)");
  succeed(twice, "cmake -B build -G Ninja \"-DCMAKE_PREFIX_PATH=$PWD/a prefix\"");
  const auto chosen_threads = [&] {
    succeed(twice, "TILESMITH_DEVICE=cuda:0 cmake --build build");
    return twice.run("build/user").status;
  };
  CHECK(chosen_threads() == 8);
  CHECK_CONTAINS(succeed(twice, "cmake --build build").out, "no work to do");
  succeed(twice, tune + "n=64 threads=4");
  CHECK(chosen_threads() == 4);
}

LONG_TEST_CASE("the example of the library builds against an installed and moved tilesmith") {
  const Sandbox sandbox;
  succeed(sandbox, "cmake --install " + shell_quoted(build) +
                       " --prefix first && mv first 'a prefix' && "
                       "cmake -S 'a prefix/share/tilesmith/examples/library' -B build -G Ninja "
                       "\"-DCMAKE_PREFIX_PATH=$PWD/a prefix\" && cmake --build build");
  // Without this build's folder on the PATH, the workers can only be the installed program's.
  const Result result = succeed(sandbox, "PATH=${PATH#*:} build/tune_gemm");
  CHECK_CONTAINS(result.out, "final: ");
  CHECK_CONTAINS(result.out, "(nearest)");
  CHECK(sandbox.read("gemm.hpp") == succeed(sandbox, "tilesmith export gemm").out);
}

TEST_CASE("the packages hold a program that runs" *
          doctest::skip(cannot_install || !std::filesystem::exists("/usr/bin/dpkg-shlibdeps"))) {
  const Sandbox sandbox;
  succeed(
      sandbox,
      "cpack --config " + shell_quoted(build / "CPackConfig.cmake") +
          " && dpkg-deb -x *.deb deb && mkdir tar && tar xf *.tar.gz -C tar --strip-components 1");
  CHECK_CONTAINS(succeed(sandbox, "dpkg-deb -f *.deb Depends").out, "libstdc++6");
  for (const std::string prefix : {"deb/usr", "tar"}) {
    const std::string count = prefix + "/bin/tilesmith space --count --arch host " + prefix +
                              "/share/tilesmith/configs/quickstart.yaml";
    CHECK(std::stol(succeed(sandbox, count).out) > 0);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
