#include "tests/common/program.hpp"

namespace tilesmith::test {
namespace {

TEST_CASE("the build names the SQLite that it needs, if it finds an older one") {
  const Sandbox folder;
  folder.write("old/sqlite3.h",
               "#include_next <sqlite3.h>\n"
               "#undef SQLITE_VERSION_NUMBER\n#define SQLITE_VERSION_NUMBER 3037002\n");
  const Result result =
      folder.run("${CXX:-g++} -std=c++20 -fsyntax-only -Wfatal-errors -isystem old -I" +
                 shell_quoted(source_path("")) + " " + shell_quoted(source_path("db/sqlite.cpp")));
  CHECK(result.status != 0);
  CHECK_CONTAINS(result.err, "tilesmith needs SQLite 3.38 or later");
}

}  // namespace
}  // namespace tilesmith::test
