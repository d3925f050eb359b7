#include "tests/db/database.hpp"

#include <doctest/doctest.h>
#include <sqlite3.h>

#include <filesystem>
#include <thread>

#include "support/files.hpp"

namespace tilesmith::db {
namespace {

namespace fs = std::filesystem;

TEST_SUITE_BEGIN("db");

TEST_CASE_FIXTURE(Database, "the manual has every table, view and column") {
  const std::string manual = read_file(test::source_path("docs/database.md"));
  CHECK(column(connection, "SELECT name FROM sqlite_schema WHERE type = 'view' ORDER BY 1") ==
        "contenders;failures;kernel_failures;refuted;shipped;trial_log;winners;");
  for (Statement rows = connection.query(
           "SELECT s.name, c.name FROM sqlite_schema s, pragma_table_info(s.name) c");
       rows.step();) {
    for (const std::string& name : {rows.text(), rows.text()}) {
      CHECK_MESSAGE(manual.find("`" + name + "`") != std::string::npos, name);
    }
  }
}

TEST_CASE_FIXTURE(Database, "the manual's queries run") {
  ship(trial("n=8", "x=1"));
  const std::string manual = read_file(test::source_path("docs/database.md"));
  int queries = 0;
  for (auto at = manual.find("```sql"); at != std::string::npos; at = manual.find("```sql", at)) {
    at += 6;
    CHECK_NOTHROW(connection.run_script(manual.substr(at, manual.find("```", at) - at)));
    ++queries;
  }
  CHECK(queries > 0);
}

TEST_CASE_FIXTURE(Database, "the file names its format, and keeps a rollback journal") {
  record(trial("n=8", "x=1"));
  const Connection again = open_existing(path);
  CHECK(again.number("PRAGMA application_id") == 0x54696C65);
  CHECK(again.number("PRAGMA user_version") == 2);
  CHECK(column(again, "PRAGMA journal_mode") == "delete;");
  CHECK(again.number("PRAGMA synchronous") == 2);
  CHECK(again.number("PRAGMA foreign_keys") == 1);
  CHECK(std::distance(fs::directory_iterator(folder.path("")), {}) == 1);
}

TEST_CASE_FIXTURE(Database, "an upgrade runs only the steps that a file lacks, all or nothing") {
  ship(trial("n=8", "x=1"));
  const std::string before = read_file(path);
  std::vector<const char*> later(migrations().begin(), migrations().end());
  later.insert(later.end(), {"ALTER TABLE kernels ADD COLUMN note DEFAULT 'new'", "nonsense"});
  CHECK_THROWS_AS(migrate(connection, later), Error);
  CHECK((read_file(path) == before));

  later.pop_back();
  migrate(connection, later);
  migrate(connection, later);
  CHECK(column(connection, "SELECT parameters || note FROM winners") == "x=1new;");
  CHECK_THROWS_AS(migrate(connection, migrations()), UnusableFile);
}

TEST_CASE_FIXTURE(Database, "the latest PTX ships beside the winners and the general variant") {
  ship(trial("n=8", "x=1"));
  ship(trial("n=8", "x=2"), h100, Stage::general);
  ship(trial("n=8", "x=3"), h100, Stage::ptx);
  ship(trial("n=9", "x=4"), h100, Stage::ptx);
  CHECK(shipping() == "H100 x=1;H100 x=2;H100 x=4;");
  CHECK(column(connection, "SELECT parameters FROM winners") == "x=1;");
}

TEST_CASE_FIXTURE(Database, "PTX falls with its variant, and not the variant with its PTX") {
  ship(trial("n=8", "x=1"), h100, Stage::general);
  Trial wrong = trial("n=8", "x=1", Outcome::wrong_result);
  wrong.stage = Stage::ptx;
  record(wrong);
  CHECK(shipping() == "H100 x=1;");
  ship(trial("n=8", "x=1"), h100, Stage::ptx);
  record(trial("n=8", "x=1", Outcome::wrong_result));
  CHECK(shipping().empty());
}

TEST_CASE_FIXTURE(Database, "a foreign or later file is refused and left as it was") {
  std::string other = folder.path("other.db");
  std::string cause = "not a tilesmith database";
  SUBCASE("text") { folder.write("other.db", std::string(300, 'x')); }
  SUBCASE("with a write-ahead log that a killed program left") {
    const Connection live(folder.path("live.db"), true);
    live.run_script("PRAGMA journal_mode = WAL; CREATE TABLE t (x)");
    folder.write("other.db", folder.read("live.db"));
    folder.write("other.db-wal", folder.read("live.db-wal"));
  }
  SUBCASE("one byte") { folder.write("other.db", "\n"); }
  SUBCASE("another program's tables") { Connection(other, true).run_script("CREATE TABLE t (x)"); }
  SUBCASE("another program's mark") {
    Connection(other, true).run_script("PRAGMA application_id = 7; PRAGMA user_version = 1");
  }
  SUBCASE("cut short") {
    folder.write("other.db", read_file(path).substr(0, 5000));
    cause = "database disk image is malformed";
  }
  SUBCASE("a later version") {
    connection.run_script("PRAGMA user_version = 3");
    other = path;
    cause = "written by a later tilesmith (format 3; this one reads up to 2)";
  }
  const std::string before = read_file(other);
  const std::string message = other + ": " + cause;
  CHECK_THROWS_WITH_AS(open_or_create(other), message.c_str(), UnusableFile);
  CHECK_THROWS_WITH_AS(open_existing(other), message.c_str(), UnusableFile);
  CHECK((read_file(other) == before));
}

TEST_CASE("reading creates no database") {
  const test::Sandbox folder;
  CHECK_THROWS_AS(open_existing(folder.path("a.db")), UnusableFile);
  CHECK_FALSE(fs::exists(folder.path("a.db")));
  CHECK_THROWS_AS(open_existing(folder.write("empty.db", "")), UnusableFile);
  CHECK(folder.read("empty.db").empty());
  CHECK_THROWS_AS(open_or_create(folder.path("absent/a.db")), UnusableFile);
}

TEST_CASE_FIXTURE(Database, "what is stored comes back") {
  Trial first = trial("n=8", "x=1", Outcome::compile_error);
  first.reason = "it's \"wrong\"\n";
  Trial second = trial("n=8", "x=2");
  second.stage = Stage::final;
  second.ms = 0.25;
  second.samples = {{0.25}, {1e-7}};
  second.seconds = 3;
  second.resources = {40, 0, 1024};
  const std::string image("a\0\xFF", 3);
  Store writer = store();
  writer.add_trial(first);
  writer.add_kernel({second, {content_hash(image), "(plan)", true, 1, 2, 3, 4, 5}, image});

  const std::vector<LoggedTrial> log = trials(connection, first.problem);
  REQUIRE(log.size() == 2);
  CHECK(log[0].conditions.device == h100.device);
  CHECK(log[0].conditions.driver + log[0].conditions.compiler == "580NVRTC 13.0");
  CHECK(log[0].trial.outcome == Outcome::compile_error);
  CHECK(log[0].trial.reason == first.reason);
  CHECK_FALSE(log[0].trial.ms);
  CHECK_FALSE(log[0].trial.resources.registers);
  CHECK(log[1].trial.variant() == "plain x=2");
  CHECK(log[1].trial.ms == 0.25);
  CHECK(log[1].trial.seconds == 3);
  CHECK(log[1].trial.resources.spill_bytes == 0);
  CHECK(log[1].trial.resources.shared_bytes == 1024);
  CHECK(column(connection, "SELECT json(samples) FROM trials") == "[];[0.25,1e-07];");

  const Kernel kernel = shipped(connection, "op").at(0).kernel;
  CHECK(kernel.atomics);
  CHECK(std::array{kernel.low_ms, kernel.high_ms, kernel.floor_ms, kernel.flops, kernel.bytes} ==
        std::array<double, 5>{1, 2, 3, 4, 5});
  CHECK(binary(connection, kernel.binary_hash) == image);
  CHECK(source(connection, "hash").files == plain.files);
  CHECK(latest_signature(connection, "op") == plain.signature);
  CHECK(operations(connection) == std::vector<std::string>{"op"});
  CHECK(problems(connection, "op").size() == 1);
}

TEST_CASE_FIXTURE(Database, "a source that moved is known by its new paths") {
  SourceRecord moved = plain;
  moved.files = {{"/new/a.cu", "1"}};
  store().add_source(moved);
  CHECK(source(connection, "hash").files == moved.files);
}

TEST_CASE_FIXTURE(Database, "the latest race wins, however fast an earlier one was") {
  Trial fast = trial("n=8", "x=1");
  fast.ms = 1;
  Trial slow = trial("n=8", "x=2");
  slow.ms = 2;
  ship(fast);
  ship(slow);
  record(fast);
  CHECK(shipping() == "H100 x=2;");

  // Each problem, timing mode and device has its own winner.
  Conditions warm = h100;
  warm.timing = "warm";
  ship(trial("n=9", "x=3"));
  ship(trial("n=8", "x=4"), warm);
  ship(trial("n=8", "x=5"), h200);
  CHECK(shipping() == "H100 x=2;H100 x=4;H100 x=3;H200 x=5;");
  CHECK(connection.number("SELECT count(*) FROM binaries") == 1);
}

TEST_CASE_FIXTURE(Database, "there is one general variant for each set of attributes") {
  ship(trial("n=8", "x=1"));
  ship(trial("n=8", "x=2"), h100, Stage::general);
  ship(trial("n=9", "x=3"), h100, Stage::general);
  ship(trial("n=9", "x=4", Outcome::ok, "dtype=f32"), h100, Stage::general);
  CHECK(shipping() == "H100 x=1;H100 x=3;H100 x=4;");
  CHECK(column(connection, "SELECT parameters FROM winners") == "x=1;");
}

TEST_CASE_FIXTURE(Database,
                  "a variant that was wrong at any size wins nowhere on its architecture") {
  ship(trial("n=8", "x=0"));
  ship(trial("n=8", "x=1"));
  ship(trial("n=8", "x=1"), h100, Stage::general);
  ship(trial("n=8", "x=1"), a100);

  // None of these says anything against it.
  record(trial("n=9", "x=1", Outcome::timeout));
  record(trial("n=9", "x=1", Outcome::launch_refused));
  record(trial("n=9", "x=2", Outcome::wrong_result));
  record(trial("n=9", "x=1", Outcome::wrong_result, "dtype=f32"));
  Trial of_another_version = trial("n=9", "x=1", Outcome::crash);
  of_another_version.source_hash = "older";
  store().add_source({"older", "op", "plain"});
  record(of_another_version);
  Conditions other_compiler = h100;
  other_compiler.compiler = "NVRTC 12.0";
  record(trial("n=9", "x=1", Outcome::wrong_result), other_compiler);
  CHECK(shipping() == "A100 x=1;H100 x=1;H100 x=1;");

  SUBCASE("wrong") { record(trial("n=99", "x=1", Outcome::wrong_result), h200); }
  SUBCASE("crashed") { record(trial("n=99", "x=1", Outcome::crash)); }
  CHECK(shipping() == "A100 x=1;H100 x=1;H100 x=1;");  // The problem may be to blame.
  ship(trial("n=99", "x=3"));
  CHECK(shipping() == "A100 x=1;H100 x=3;");
  CHECK(refuted(connection, "dtype=f16", "sm_90a", h100.compiler).contains({"hash", "x=1"}));
  CHECK(refuted(connection, "dtype=f16", "sm_80", h100.compiler).empty());
}

TEST_CASE_FIXTURE(Database, "a winner is written whole or not at all") {
  connection.run_script(
      "CREATE TRIGGER full BEFORE INSERT ON kernels BEGIN SELECT raise(ABORT, 'full'); END");
  CHECK_THROWS_AS(ship(trial("n=8", "x=1")), Error);
  CHECK(connection.number("SELECT count(*) FROM trials") == 0);
  CHECK(connection.number("SELECT count(*) FROM binaries") == 0);
}

TEST_CASE_FIXTURE(Database, "a reader rolls back what a killed writer left") {
  ship(trial("n=8", "x=1"));
  const std::string committed = read_file(path);
  // The files as they are in the middle of a transaction that has outgrown its cache.
  connection.run_script(
      "PRAGMA cache_size = 1; BEGIN; DELETE FROM kernels; "
      "INSERT INTO binaries VALUES ('large', zeroblob(1000000))");
  folder.write("killed.db", read_file(path));
  folder.write("killed.db-journal", read_file(path + "-journal"));
  REQUIRE((folder.read("killed.db") != committed));

  CHECK(shipped(open_existing(folder.path("killed.db")), "op").size() == 1);
  CHECK((folder.read("killed.db") == committed));
}

TEST_CASE("writers that start together on a new file lose nothing") {
  const test::Sandbox folder;
  const auto write = [&](const std::string& size) {
    const Connection connection = open_or_create(folder.path("a.db"));
    Store store(connection, h100, "1.0", 0);
    store.add_source(plain);
    for (int i = 0; i < 5; ++i) {
      store.add_trial(trial(size, "x=" + std::to_string(i)));
      store.flush();
    }
  };
  std::vector<std::thread> writers;
  for (const char* size : {"n=1", "n=2", "n=3"}) writers.emplace_back(write, size);
  for (std::thread& writer : writers) writer.join();
  CHECK(open_existing(folder.path("a.db")).number("SELECT count(*) FROM trial_log") == 15);
}

TEST_CASE_FIXTURE(Database, "a trial is written while the tuner does nothing more") {
  Store writer = store();
  writer.add_trial(trial("n=8", "x=1"));
  const auto written = [&] { return connection.number("SELECT count(*) FROM trials") == 1; };
  for (int tries = 0; tries < 1200 && !written(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  CHECK(written());
}

TEST_CASE_FIXTURE(Database, "what best, export and resuming read does not grow with the trials") {
  ship(trial("n=8", "x=1"));
  record(trial("n=9", "x=1", Outcome::wrong_result));
  record(trial("n=9", "x=1"));
  record(trial("n=10", "x=1"));
  Trial foreign = trial("n=8", "x=1");
  foreign.problem.operation = foreign.source_hash = "other";
  store().add_source({"other", "other", "plain"});
  record(foreign);
  const auto steps = [&] {
    int count = 0;
    const auto step = [](void* counter) { return ++*static_cast<int*>(counter) * 0; };
    sqlite3_progress_handler(connection.handle(), 1, step, &count);
    CHECK(operations(connection).size() == 2);
    CHECK(latest_signature(connection, "op") == plain.signature);
    CHECK(shipped(connection, "op").size() == 1);
    CHECK(kernel_failures(connection, "op").size() == 1);
    CHECK(refuted(connection, "dtype=f16", "sm_90a", h100.compiler).empty());
    CHECK(problems(connection, "op").size() == 3);
    CHECK(trials(connection, trial("n=8", "").problem).size() == 1);
    sqlite3_progress_handler(connection.handle(), 0, nullptr, nullptr);
    return count;
  };
  const int few = steps();
  connection.run_script(
      "WITH RECURSIVE copies(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM copies LIMIT 5000) "
      "INSERT INTO trials (run_id, problem_id, source_id, parameters, stage, outcome, reason, "
      "samples, seconds) SELECT run_id, problem_id, source_id, parameters, stage, outcome, '', '', "
      "0 "
      "FROM trials CROSS JOIN copies WHERE id IN (3, 4, 5)");
  CHECK(steps() < few + 100);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::db
