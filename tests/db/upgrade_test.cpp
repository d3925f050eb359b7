// On a file that tilesmith 0.1.0 wrote. data/format_1/README says how.
#include <doctest/doctest.h>
#include <unistd.h>

#include "db/merge.hpp"
#include "tests/db/database.hpp"

namespace tilesmith::db {
namespace {

namespace fs = std::filesystem;

TEST_SUITE_BEGIN("db");

struct FirstFormat {
  test::Sandbox folder;
  std::string bytes = read_file(test::source_path("tests/db/data/format_1/results.sqlite"));
  std::string path = folder.write("old.db", bytes);
};

// Root may write to any file.
struct Unprivileged {
  Unprivileged() { REQUIRE((!was_root || seteuid(65534) == 0)); }
  ~Unprivileged() { CHECK((!was_root || seteuid(0) == 0)); }
  const bool was_root = geteuid() == 0;
};

TEST_CASE_FIXTURE(FirstFormat, "an upgrade keeps every row and column of the released views") {
  const Connection before(folder.write("before.db", bytes), false);
  REQUIRE(before.number("PRAGMA user_version") == 1);
  const Connection after = open_existing(path);
  CHECK(after.number("PRAGMA user_version") == 2);
  for (const std::string view : {"trial_log", "refuted", "shipped", "winners"}) {
    Statement columns = before.query(
        "SELECT group_concat('quote(' || name || ')', ' || ') FROM pragma_table_info(?)", view);
    columns.step();
    const std::string rows = "SELECT " + columns.text() + " FROM " + view + " ORDER BY 1";
    CHECK(!column(before, rows).empty());
    CHECK(column(after, rows) == column(before, rows));
  }
  CHECK(column(after, "SELECT DISTINCT objective || audit_version FROM trial_log") == "time1;");
  CHECK(column(after, "PRAGMA integrity_check") == "ok;");
  const std::string absolute = "SELECT count(*) FROM source_files WHERE path LIKE '/%'";
  CHECK(before.number(absolute) > 0);
  CHECK(after.number(absolute) == 0);
}

TEST_CASE_FIXTURE(FirstFormat, "an upgrade withdraws the f64 gemm winners that lacked a fence") {
  const Connection before(path, false);
  REQUIRE(before.number("SELECT count(*) FROM winners") > 0);
  before.run_script("UPDATE sources SET operation = 'gemm', family = 'persistent_f64'");
  const Connection after = open_existing(path);
  CHECK(after.number("SELECT count(*) FROM winners") == 0);
  CHECK(after.number("SELECT count(*) FROM kernel_failures "
                     "WHERE withdraws AND failure_reason LIKE '%fence%'") > 0);
}

TEST_CASE_FIXTURE(FirstFormat, "a project that was copied before the upgrade has its own files") {
  const std::string own = folder.write("plain.cu", "");
  const Connection copied = open_existing(path);
  CHECK(source(copied, shipped(copied, "twice").at(0).trial.source_hash).files.contains(own));
}

TEST_CASE_FIXTURE(FirstFormat, "an upgrade moves all of a source's files to a copy, or none") {
  const auto upgraded = [&](const std::string& database) {
    const std::string file = folder.write(database, bytes);
    Connection(file, false)
        .run_script("DELETE FROM source_files; INSERT INTO source_files VALUES (1, '" +
                    folder.path("a/k.cu") + "', ''), (1, '" + folder.path("a/k.yaml") + "', '')");
    return column(open_existing(file), "SELECT path FROM source_files ORDER BY 1");
  };
  for (const char* each : {"a/results", "b/results", "run"})
    fs::create_directories(folder.path(each));
  for (const char* each : {"a/k.cu", "a/k.yaml", "b/k.cu", "b/k.yaml", "run/k.cu"})
    folder.write(each, "");
  CHECK(upgraded("a/results/t.db") == "../k.cu;../k.yaml;");
  CHECK(upgraded("b/results/t.db") == "../k.cu;../k.yaml;");
  CHECK(upgraded("run/t.db") == "../a/k.cu;../a/k.yaml;");
}

TEST_CASE_FIXTURE(FirstFormat, "an upgrade tells the back end's compiler from nvcc") {
  Connection(path, false).execute("UPDATE runs SET compiler = 'nvrtc 13.0 and nvcc 12.9'");
  const Conditions stored = shipped(open_existing(path), "twice").at(0).conditions;
  CHECK(stored.compiler == "nvrtc 13.0 and nvcc 12.9");
  CHECK(stored.backend_compiler == "nvrtc 13.0");
}

TEST_CASE_FIXTURE(FirstFormat, "a read-only file of format 1 is read and merged as it is") {
  fs::permissions(folder.path(""), fs::perms::all);
  fs::permissions(path, fs::perms::owner_read | fs::perms::group_read | fs::perms::others_read);
  const Unprivileged user;
  const Connection old = open_existing(path);
  const std::vector<Shipped> kernels = shipped(old, "twice");
  REQUIRE(kernels.size() == 3);
  CHECK(!binary(old, kernels[0].kernel.binary_hash).empty());
  CHECK_THROWS_AS(old.execute("DELETE FROM kernels"), UnusableFile);
  CHECK_THROWS_AS(open_or_create(path), UnusableFile);
  merge({path}, folder.path("new.db"));
  CHECK(shipped(open_existing(folder.path("new.db")), "twice").size() == 3);
  CHECK((read_file(path) == bytes));
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::db
