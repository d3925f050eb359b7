#include "tuner/backend/paths.hpp"

#include "tests/common/toolchain.hpp"
#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

TEST_CASE("absolute paths leave a log, and other slashes stay") {
  const std::string log = "/usr/include/a.h(3): in '/usr/b.h' -I/home/me/lib x/y/z a /b/c //usr/d";
  CHECK(without_folders({.log = log}, {}).log == "a.h(3): in 'b.h' -Ilib x/y/z a /b/c //usr/d");
  CHECK(flags_without_paths("-O1") == "-O1");
  CHECK(flags_without_paths("-ccbin /usr/a/g++") != flags_without_paths("-ccbin /usr/b/g++"));
}

TEST_CASE("a folder leaves the strings of PTX") {
  CHECK(without_folders({".file 1 \"/data/k.cu\" {47, 100, 97, 116, 97, 47, 107};"}, {"/data"})
            .image == ".file 1 \"./////k.cu\" {46, 47, 47, 47, 47, 47  , 107};");
}

// A copied project must also find the binary in the cache.
void check_binary_has_no_paths(const std::string& architecture, const std::string& more_yaml = "") {
  const Twice twice;
  twice.write("library/check.h", "__device__ inline void check(bool holds) { assert(holds); }\n");
  twice.plant("assert(__ldg(X) < 9); check(n < 99);");
  twice.edit("plain.cu", "#include <stdio.h>\n#include <unistd.h>",
             "#ifndef __CUDACC_RTC__\n#include <assert.h>\n#endif\n#include <check.h>");
  const std::string options =
      "-I" + twice.path("library") + (architecture == "host" ? "" : ", -lineinfo");
  twice.write("plain.yaml", twice.read("plain.yaml") + "options: [" + options + "]\n" + more_yaml);
  const auto compile = [&](const std::string& folder) {
    succeed(twice, "TILESMITH_CACHE=cache tilesmith compile " + twice.path(folder + "twice.yaml") +
                       " n=8 -o binary --arch " + architecture);
  };
  compile("");
  const std::string binary = twice.read("binary");
  CHECK(binary.find("plain.cu") != std::string::npos);
  CHECK(binary.find("check.h") != std::string::npos);
  CHECK(binary.find(std::filesystem::path(twice.path("")).parent_path().filename()) ==
        std::string::npos);
  CHECK(binary.find(toolchain::cuda_home()) == std::string::npos);
  CHECK(binary.find("tilesmith-") == std::string::npos);
  succeed(twice, "mkdir copy && cp *.yaml *.cu copy");
  compile("copy/");
  CHECK(succeed(twice, "find cache -type f | wc -l").out == "1\n");
}

TEST_CASE("a binary does not tell where it was made") {
  SUBCASE("host") { check_binary_has_no_paths("host"); }
  SUBCASE("NVRTC") { check_binary_has_no_paths("sm_80"); }
}

TEST_CASE("nvcc's binary does not tell where it was made" *
          doctest::skip(!toolchain::cuda_has("bin/nvcc"))) {
  check_binary_has_no_paths("sm_80", "compiler: nvcc\n");
}

TEST_CASE("a compiler's complaint names the file and the line, and no folder") {
  const Twice twice;
  twice.write("library/bad.h", "\nnonsense;\n");
  twice.write("plain.cu", "#include <bad.h>\n" + twice.read("plain.cu"));
  const std::string complaint =
      twice.run("CPATH=$PWD/library tilesmith compile $PWD/twice.yaml n=8 --arch host").err;
  CHECK_CONTAINS(complaint, "bad.h:2:");
  CHECK(complaint.find(twice.path("")) == std::string::npos);
}

TEST_CASE("no folder of this machine reaches the database, a header or the report") {
  const Twice twice;
  twice.write("library/limit.h", "static_assert(threads < 8);\n");
  twice.write("plain.cu", "#include <limit.h>\n" + twice.read("plain.cu"));
  twice.edit("plain.yaml", "[1, 2, 4, 8]", "[1, 8]");
  twice.write("plain.yaml", twice.read("plain.yaml") + "constants: [threads]\n");
  succeed(twice,
          "export CPATH=$PWD/library && "
          "tilesmith tune $PWD/twice.yaml n=8 --strategy exhaustive --device host && "
          "tilesmith export twice -o twice.hpp && tilesmith report -o report.html");
  CHECK_CONTAINS(twice.trials("search").where("threads", "8").only().at("reason"), "limit.h");
  for (const char* file : {"tilesmith.db", "twice.hpp", "report.html"})
    CHECK_MESSAGE(twice.read(file).find(twice.path("")) == std::string::npos, file);
}

TEST_CASE("a T1 file's results do not depend on where its arrays are cached") {
  const Sandbox folder;
  succeed(folder, "cp " + toolchain::input("generator/t1/data/ramp.cu") +
                      toolchain::input("generator/t1/data/ramp.json") +
                      ". && head -c 240 /dev/zero >steps.bin && sed -i 's/ + 3 \\* i//' ramp.json");
  succeed(folder,
          "TILESMITH_CACHE=private-cache tilesmith tune ramp.json ITEMS=2 --device host && "
          "tilesmith export ramp -o ramp.hpp");
  CHECK(folder.run("grep -l private-cache tilesmith.db* ramp.hpp").out == "");
}

}  // namespace
}  // namespace tilesmith::test
