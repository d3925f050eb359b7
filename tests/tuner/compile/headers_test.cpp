#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

struct WithLibrary : Twice {
  explicit WithLibrary(const std::string& include) {
    write("plain.cu", include + "\n" + read("plain.cu"));
    plant("static_assert(FACTOR == 2);");
    for (const std::string folder : {"one/", "two/"})
      write(folder + "outer.h", "#include \"inner.h\"\n");
    write("one/inner.h", "#define FACTOR 2\n");
    write("two/inner.h", "#define FACTOR 3\n");
  }

  // What the compile cache goes by.
  std::string source(const std::string& environment) const {
    return succeed(*this, environment + " tilesmith compile twice.yaml n=8 --arch host --source")
        .out;
  }
};

TEST_CASE("a header counts for the cache however the compiler finds it") {
  for (const char* include : {"#include <outer.h>", "#define HEADER <outer.h>\n#include HEADER",
                              "#define QUOTED(name) #name\n#include QUOTED(outer.h)"}) {
    const WithLibrary twice(include);
    for (const char* environment :
         {"CPATH=absent:one", "CPLUS_INCLUDE_PATH=one", "CXX='c++ -isystem one'",
          "NVCC_APPEND_FLAGS=--include-path=absent,one", "HIPRTC_COMPILE_OPTIONS_APPEND=-Ione"}) {
      const std::string before = twice.source(environment);
      twice.write("one/inner.h", twice.read("one/inner.h") + "\n");
      CHECK_MESSAGE(twice.source(environment) != before, include, environment);
    }
  }
  const WithLibrary twice("#include <outer.h>");
  CHECK(twice.source("CPATH=one:two") != twice.source("CPATH=two:one"));
  succeed(twice, "mkdir toolkit && mv one toolkit/include");
  const std::string before = twice.source("CUDA_HOME=toolkit");
  twice.write("toolkit/include/inner.h", "");
  CHECK(twice.source("CUDA_HOME=toolkit") != before);
}

TEST_CASE("a result goes stale with a header from CPATH, or with another in its place") {
  const WithLibrary twice("#include <outer.h>");
  succeed(twice, "CPATH=one " + Twice::tune_command("n=8 threads=1"));
  const std::string command = " tilesmith export twice -o twice.hpp";
  CHECK(succeed(twice, "CPATH=one" + command).err.find("warning") == std::string::npos);
  CHECK_CONTAINS(twice.run("CPATH=two" + command).err, "stale");
  twice.write("one/inner.h", "#define FACTOR 4\n");
  CHECK_CONTAINS(twice.run(command).err, "inner.h was edited");
}

TEST_CASE("a header that is edited during a compilation leaves nothing in the cache") {
  const WithLibrary twice("#include <outer.h>");
  twice.write("cxx", R"(case "$*" in *--version) ;; *) echo >>one/inner.h;; esac; c++ "$@")");
  const Result result = twice.run(
      "TILESMITH_CACHE=cache CPATH=one CXX='sh cxx' tilesmith compile twice.yaml n=8 --arch host");
  CHECK_CONTAINS(result.err, "inner.h changed while it was in use");
  CHECK(twice.run("find cache -type f").out.empty());
}

}  // namespace
}  // namespace tilesmith::test
