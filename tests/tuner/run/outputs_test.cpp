#include "tests/common/arrays.hpp"
#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

TEST_SUITE_BEGIN("run");

constexpr const char* print_source =
    "tilesmith compile twice.yaml n=8 threads=8 --arch host --source";

TEST_CASE("an output that names a descriptor is written where the descriptor stands") {
  const Twice twice;
  const std::string source = succeed(twice, print_source).out;
  for (const std::string name : {"/dev/stdout", "/dev/fd/3", "/proc/self/fd/1"}) {
    succeed(twice, "{ echo a; " + (print_source + (" -o " + name)) + " 3>&1; echo b; } > log");
    CHECK(twice.read("log") == "a\n" + source + "b\n");
  }
}

TEST_CASE("an output keeps the mode of the file that it replaces, and the links to it") {
  const Twice twice;
  succeed(twice, "echo old > old && chmod 750 old && ln -s old link && ln -s new dangling");
  for (const std::string link : {"link", "dangling"}) {
    succeed(twice, print_source + (" -o " + link) + " && test -L " + link);
  }
  CHECK(succeed(twice, "stat -c %a old").out == "750\n");
  CHECK_CONTAINS(twice.read("old"), "__global__");
  CHECK(twice.read("new") == twice.read("old"));
}

TEST_CASE("no output overwrites a source, a manifest or a database") {
  const Twice twice;
  twice.write("constants.txt", "constexpr int two = 2;\n");
  twice.write("unused.hpp", "int three();\n");
  twice.write("plain.cu", "#include \"constants.txt\"\n" + twice.read("plain.cu"));
  save_npy(twice.path("x.npy"), "f32", {8}, Reals(8));
  twice.tune("n=8 threads=8");
  succeed(twice, "ln -s plain.cu link");
  const std::string sums = "cksum *.cu *.txt *.yaml unused.hpp link";
  const std::string before = succeed(twice, sums).out;
  for (const std::string command : {print_source, "tilesmith export twice", "tilesmith report",
                                    "tilesmith run twice.yaml X=x.npy --device host"}) {
    for (const char* name : {"constants.txt", "unused.hpp", "link", "plain.yaml", "tilesmith.db"}) {
      CHECK_CONTAINS(twice.run(command + " -o " + name).err, "would overwrite");
    }
    if (command == print_source) continue;  // It knows of no database.
    CHECK_CONTAINS(twice.run(command + " -o tilesmith.db-journal").err, "overwrite the database");
  }
  CHECK_CONTAINS(twice.run("tilesmith run twice.yaml X=x.npy --db new.db -o new.db").err,
                 "would overwrite the database");
  CHECK(succeed(twice, sums).out == before);
  for (int again = 0; again < 2; ++again) {
    succeed(twice,
            print_source + std::string(" -o printed.cu && tilesmith export twice -o twice.hpp"));
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
