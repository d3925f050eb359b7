#include "tests/common/toolchain.hpp"
#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

TEST_CASE("a header counts when a script that wraps the compiler adds its folder") {
  const Twice twice;
  twice.write("plain.cu", "#include <factor.h>\n" + twice.read("plain.cu"));
  twice.write("a library/factor.h", "#define FACTOR 2\n");
  twice.write("cxx", "exec c++ '-Ia library' \"$@\"\n");
  const std::string wrapped = "export CXX='sh cxx'; ";
  const std::string source = wrapped + "tilesmith compile twice.yaml n=8 --arch host --source";
  const std::string before = succeed(twice, source).out;
  succeed(twice, wrapped + Twice::tune_command("n=8 threads=1"));

  twice.write("a library/factor.h", "#define FACTOR 3\n");
  CHECK((succeed(twice, source).out != before));
  CHECK_CONTAINS(twice.run(wrapped + "tilesmith export twice").err, "factor.h was edited");
}

TEST_CASE("a header counts when a script that wraps nvcc adds its folder" *
          doctest::skip(!toolchain::cuda_has("bin/nvcc"))) {
  const Twice twice;
  twice.write("plain.cu", "#include <factor.h>\n" + twice.read("plain.cu"));
  twice.write("a library/factor.h", "#define FACTOR 2\n");
  twice.write("wrapped/bin/nvcc", "#!/bin/sh\nexec " + shell_quoted(toolchain::cuda_home()) +
                                      "/bin/nvcc '-Ia library' \"$@\"\n");
  const std::string source =
      "chmod +x wrapped/bin/nvcc && "
      "CUDA_HOME=wrapped tilesmith compile twice.yaml n=8 --arch host --source";
  const std::string before = succeed(twice, source).out;
  twice.write("a library/factor.h", "#define FACTOR 3\n");
  CHECK((succeed(twice, source).out != before));
}

}  // namespace
}  // namespace tilesmith::test
