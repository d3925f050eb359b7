#include <filesystem>

#include "support/files.hpp"
#include "tests/common/toolchain.hpp"
#include "tests/generator/workbench.hpp"

namespace tilesmith::test {
namespace {

namespace fs = std::filesystem;

// The template as a C++ compiler sees it once its own files are gone.
Result preprocessed(const Sandbox& folder) {
  SourceFiles files;
  const Sandbox elsewhere;
  elsewhere.write("all.cpp", load_template(folder.path("kernel.cu"), {}, files));
  return elsewhere.run(toolchain::cxx() + "-E -P all.cpp | xargs");
}

TEST_SUITE_BEGIN("generator");

TEST_CASE("a template gets its constants and types in front") {
  Workbench bench;
  bench.load(R"(parameters: {tile: [64], scheme: [shared], split: [4]}
derived: {half: tile / 128, big: 2 ** 40}
constants: [tile, scheme, half, big, arch]
types: {Element: dtype}
)" + plain_steps);
  const Source source = bench.first_variant("n=8 dtype=f64").source;
  CHECK_CONTAINS(source.text, R"(constexpr int tile = 64;
constexpr tilesmith::Word scheme = "shared";
constexpr double half = 0.5;
constexpr long long big = 1099511627776;
constexpr int arch = 90;
using Element = tilesmith::f64;
#line 1 "kernel.cu"
// The kernel.
)");
  CHECK(source.kernels == std::vector<std::string>{"copy"});
  CHECK(source.text == bench.first_variant("n=9 dtype=f64").source.text);
}

TEST_CASE("includes are put in place as the preprocessor would") {
  const Sandbox folder;
  folder.write("parts/once.cuh", "#pragma once\n#include \"../plain.cuh\"\nonce __LINE__\n");
  folder.write("plain.cuh", "plain");
  folder.write("cycle.cuh", "#pragma once\n#include \"cycle.cuh\"\ncycle\n");
  folder.write("kernel.cu",
               "\xEF\xBB\xBF#if 0\r\n#include \"parts/once.cuh\"\r\n#endif\r\n"
               "first\n  #  include \"parts/once.cuh\"  // A remark.\n#include \"parts/once.cuh\"\n"
               "#include \"plain.cuh\"\n#include \"cycle.cuh\"\nlast __LINE__\n");
  CHECK(preprocessed(folder).out == "first plain once 3 plain cycle last 9\n");

  folder.write("kernel.cu", "#include \"tilesmith/tile_order.cuh\"\n");
  CHECK_CONTAINS(preprocessed(folder).out, "banded_tile");
  folder.write("kernel.cu", "\n#include \"absent.cuh\"\n");
  CHECK_CONTAINS(preprocessed(folder).err, "kernel.cu:2");
}

TEST_CASE("includes that multiply, and a template that is too large, are refused") {
  const Workbench bench;
  const auto complaint = [&](const std::string& name) {
    SourceFiles files;
    return bench.complaint([&] { load_template(bench.folder.path(name), {}, files); });
  };
  for (int level = 0; level < 15; ++level) {
    const std::string next = "#include \"" + std::to_string(level + 1) + "\"\n";
    bench.folder.write(std::to_string(level), next + next);
  }
  CHECK_CONTAINS(complaint("0"), "the template has more than 10000 includes");
  fs::resize_file(bench.folder.path("0"), 65 << 20);
  CHECK(complaint("0") == "0: the file is larger than 64 MiB");
}

TEST_CASE("a result goes stale with any file that it depends on, and with nothing else") {
  Workbench bench;
  const Sandbox& folder = bench.folder;
  folder.write("kernel.cu", "#include \"a.cuh\"\n#include \"b.cuh\"\n");
  folder.write("a.cuh", "a\n");
  folder.write("b.cuh", "b\n");
  std::string body = plain_steps;
  const Family before = bench.load(body);
  std::string edited;

  SUBCASE("template") { edited = folder.write("kernel.cu", "other\n"); }
  SUBCASE("included file") { edited = folder.write("b.cuh", "other\n"); }
  SUBCASE("two included files change places") {
    edited = folder.write("a.cuh", "b\n");
    folder.write("b.cuh", "a\n");
  }
  SUBCASE("reference") { edited = folder.write("reference.cu", "other\n"); }
  SUBCASE("tolerance") {
    edited = folder.write("operation.yaml", with_edit(copy_operation, "exact", "{absolute: 1}"));
  }
  SUBCASE("manifest") {
    body = with_edit(body, "32", "64");
    edited = folder.path("family.yaml");
  }
  SUBCASE("a manifest's layout") {
    body = "# Why.\nsteps:\n  launch: copy\n  grid: n\n  block: 32";
  }
  SUBCASE("line endings") { folder.write("a.cuh", "a\r\n"); }
  SUBCASE("another family") {
    folder.write("other.yaml", "family: other\ntemplate: kernel.cu\n" + plain_steps);
    folder.write("operation.yaml",
                 with_edit(copy_operation, "family.yaml", "family.yaml, other.yaml"));
  }

  CHECK((bench.load(body).hash == before.hash) == edited.empty());
  const DriftReport report = find_drift(before.files);
  CHECK(report.file == edited);
  CHECK(report.drift == (edited.empty() ? Drift::none : Drift::user_file_edited));
}

TEST_CASE("a header that only the compiler looks for counts, for results and for the cache") {
  Workbench bench;
  bench.folder.write("kernel.cu", "#include <outer.h>\n");
  bench.folder.write("library/outer.h", "#include \"inner.h\"\n#include <outer.h>\n");
  bench.folder.write("library/inner.h", "old\n");
  std::string option;
  SUBCASE("-I") { option = "-I" + bench.folder.path("library"); }
  SUBCASE("-isystem") { option = "-isystem=" + bench.folder.path("library"); }
  SUBCASE("--pre-include") { option = "--pre-include=" + bench.folder.path("library/outer.h"); }
  const std::string body = "options: [" + option + "]\n" + plain_steps;
  const Family before = bench.load(body);
  const std::string source = bench.first_variant("n=8").source.text;
  const std::string edited = bench.folder.write("library/inner.h", "new\n");
  CHECK(bench.load(body).hash != before.hash);
  CHECK(bench.first_variant("n=8").source.text != source);
  CHECK(find_drift(before.files).file == edited);
}

TEST_CASE("a moved folder keeps its hash, and an edit is graver than an upgrade or a loss") {
  Workbench first;
  Workbench second;
  SourceFiles files = first.load(plain_steps).files;
  CHECK(second.load(plain_steps).hash == combined_hash(files));

  fs::remove(first.folder.path("kernel.cu"));
  CHECK(find_drift(files).drift == Drift::user_file_missing);
  files.at(builtin("templates/include/tilesmith/prelude.cuh")) = "an older one";
  CHECK(find_drift(files).drift == Drift::builtin_changed);
  first.folder.write("family.yaml", "[not even YAML");
  CHECK(find_drift(files).drift == Drift::user_file_edited);
}

TEST_CASE("replacing a file writes through a link, and into a pipe") {
  const Sandbox folder;
  succeed(folder, "echo old > file && ln -s file link && mkfifo pipe");
  replace_file(folder.path("link"), "new");
  CHECK(folder.read("file") == "new");

  std::FILE* reader = std::fopen(folder.path("pipe").c_str(), "r+");
  replace_file(folder.path("pipe"), "x");
  REQUIRE(fs::is_fifo(folder.path("pipe")));
  CHECK(std::fgetc(reader) == 'x');
  std::fclose(reader);
  CHECK_THROWS_AS(replace_file(folder.path("absent/file"), ""), JobError);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
