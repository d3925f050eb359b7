#include "db/paths.hpp"

#include <doctest/doctest.h>

#include "db/merge.hpp"
#include "tests/db/database.hpp"

namespace tilesmith::db {
namespace {

namespace fs = std::filesystem;

TEST_SUITE_BEGIN("db");

TEST_CASE("links to a project are followed, and links in it are kept") {
  const test::Sandbox folder;
  folder.write("project/k.cu", "");
  folder.write("library/k.cuh", "");
  fs::create_directory_symlink("project", folder.path("link"));
  fs::create_directory_symlink("../library", folder.path("project/include"));
  for (const char* database : {"project/a.db", "link/a.db"}) {
    const auto stored = [&](const char* file) {
      return stored_path(folder.path(database), folder.path(file));
    };
    CHECK(stored("project/k.cu") == "k.cu");
    CHECK(stored("link/k.cu") == "k.cu");
    CHECK(stored("link/include/k.cuh") == "include/k.cuh");
    CHECK(stored("library/k.cuh") == "../library/k.cuh");
  }
}

TEST_CASE("a merge or a copy keeps track of the user's files") {
  const test::Sandbox folder;
  for (const std::string project : {"mine", "theirs"}) {
    const std::string file = folder.write(project + "/k.cu", "");
    Store store(open_or_create(folder.path(project + "/a.db")), h100, "1.0", 0);
    store.add_source({"hash", "op", "plain", "", {{file, "1"}}});
    store.add_trial(trial("n=8", "x=1"));
    store.flush();
  }
  const auto paths = [&](const char* database) {
    return column(open_existing(folder.path(database)), "SELECT path FROM source_files");
  };
  merge({folder.path("theirs/a.db")}, folder.path("mine/a.db"));
  CHECK(paths("mine/a.db") == "k.cu;");
  merge({folder.path("mine/a.db")}, folder.path("all.db"));
  CHECK(paths("all.db") == "mine/k.cu;");
  copy(folder.path("all.db"), folder.path("theirs/shard.db"));
  CHECK(paths("theirs/shard.db") == "../mine/k.cu;");
}

TEST_CASE_FIXTURE(Database, "a reason is stored without folders") {
  Trial failed = trial("n=8", "x=1", Outcome::compile_error);
  failed.reason = "/home/a/k.cu:3: in '/opt/k.h' (-I/opt/inc)\n  x = a /b; /* c/d */ // e/f";
  record(failed);
  CHECK(column(connection, "SELECT reason FROM trials") ==
        "k.cu:3: in 'k.h' (-Iinc)\n  x = a /b; /* c/d */ // e/f;");
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::db
