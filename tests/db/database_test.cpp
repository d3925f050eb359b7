#include <doctest/doctest.h>

#include <filesystem>
#include <thread>

#include "db/comparisons.hpp"
#include "db/merge.hpp"
#include "db/queries.hpp"
#include "db/schema.hpp"
#include "db/store.hpp"
#include "generator/files.hpp"
#include "tests/support/sandbox.hpp"

namespace tilesmith::db {
namespace {

namespace fs = std::filesystem;

const Conditions h100{{"cuda", "H100", "sm_90a", 132}, "580", "NVRTC 13.0", "cold"};
const Conditions h200{{"cuda", "H200", "sm_90a", 132}, "580", "NVRTC 13.0", "cold"};
const Conditions a100{{"cuda", "A100", "sm_80", 108}, "580", "NVRTC 13.0", "cold"};
const Source plain{"hash", "op", "plain", "(signature)", {{"/a.cu", "1"}, {"/a.yaml", "2"}}};

Trial trial(const std::string& size, const std::string& parameters, Outcome outcome = Outcome::ok,
            const std::string& attributes = "dtype=f16") {
  return {{"op", size + " " + attributes, attributes},
          plain.hash,
          plain.family,
          parameters,
          Stage::search,
          outcome};
}

std::string column(const Connection& connection, const std::string& sql) {
  std::string text;
  for (Statement rows = connection.query(sql); rows.step();) text += rows.text() + ";";
  return text;
}

struct Database {
  Store store(const Conditions& conditions = h100) const {
    Store result(connection, conditions, "1.0", 0);
    result.add_source(plain);
    return result;
  }

  void record(const Trial& each, const Conditions& conditions = h100) const {
    Store writer = store(conditions);
    writer.add_trial(each);
    writer.flush();
  }

  void ship(Trial each, const Conditions& conditions = h100, Stage stage = Stage::final) const {
    each.stage = stage;
    store(conditions).add_kernel(each, {"binary", "(plan)"}, "image");
  }

  std::string shipping() const {
    std::string text;
    for (const Shipped& each : shipped(connection, "op")) {
      text += each.conditions.device.name + " " + each.trial.parameters + ";";
    }
    return text;
  }

  test::Sandbox folder;
  std::string path = folder.path("a.db");
  Connection connection = open_or_create(path);
};

TEST_SUITE_BEGIN("db");

TEST_CASE_FIXTURE(Database, "the manual has every table, view and column") {
  const std::string manual = read_file(test::source_path("docs/database.md"));
  CHECK(column(connection, "SELECT name FROM sqlite_schema WHERE type = 'view' ORDER BY 1") ==
        "refuted;shipped;trial_log;winners;");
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

TEST_CASE_FIXTURE(Database, "a file of format 1 is upgraded, and keeps its winners") {
  ship(trial("n=8", "x=1"));
  std::string view = column(connection, "SELECT sql FROM sqlite_schema WHERE name = 'trial_log'");
  view.erase(view.find("occupancy,"), 10);
  connection.run_script("DROP TABLE comparisons; DROP VIEW trial_log;" + view +
                        "ALTER TABLE trials DROP occupancy; PRAGMA user_version = 1");
  const Connection upgraded = open_existing(path);
  CHECK(column(upgraded, "SELECT parameters FROM winners WHERE occupancy IS NULL") == "x=1;");
  CHECK(comparisons(upgraded, "op").empty());
}

TEST_CASE_FIXTURE(Database, "a foreign or later file is refused and left as it was") {
  std::string other = folder.path("other.db");
  std::string cause = "not a tilesmith database";
  SUBCASE("text") {
    folder.write("other.db", std::string(300, 'x'));
    cause = "file is not a database";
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
  second.samples = {0.25, 1e-7};
  second.seconds = 3;
  second.resources = {40, 0, 1024};
  const std::string image("a\0\xFF", 3);
  Store writer = store();
  writer.add_trial(first);
  writer.add_kernel(second, {"b", "(plan)", true, 1, 2, 3, 4, 5}, image);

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
  Source moved = plain;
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
  CHECK(shipping() == "A100 x=1;");
  CHECK(refuted(connection, "dtype=f16", "sm_90a", h100.compiler).contains({"hash", "x=1"}));
  CHECK(refuted(connection, "dtype=f16", "sm_80", h100.compiler).empty());
}

TEST_CASE_FIXTURE(Database, "a winner is written whole or not at all") {
  connection.run_script(
      "CREATE TEMP TRIGGER full BEFORE INSERT ON kernels BEGIN SELECT raise(ABORT, 'full'); END");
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

// Every value of every table.
std::string dump(const std::string& path) {
  const Connection connection = open_existing(path);
  std::string text;
  for (Statement rows = connection.query(
           "SELECT s.name, group_concat('quote(' || c.name || ')', ' || char(32) || ') "
           "FROM sqlite_schema s, pragma_table_info(s.name) c WHERE s.type = 'table' GROUP BY 1");
       rows.step();) {
    const std::string table = rows.text();
    text += column(connection, "SELECT " + rows.text() + " FROM " + table + " ORDER BY 1") + "\n";
  }
  return text;
}

void date_trials(const Database& database, const std::string& year) {
  database.connection.execute("UPDATE trials SET recorded_at = ? || substr(recorded_at, 5)", year);
}

TEST_CASE_FIXTURE(Database, "a merge copies every column") {
  Store writer = store();
  Trial each = trial("n=8", "x=1");
  each.reason = "why";
  each.ms = 0.1;
  each.samples = {0.1, 0.3};
  each.seconds = 2;
  each.resources = {3, 4, 5};
  writer.add_trial(each);
  each.stage = Stage::final;
  writer.add_kernel(each, {"binary", "(plan)", true, 6, 7, 8, 9, 10}, std::string("a\0b", 3));
  merge({path}, folder.path("copy.db"));
  CHECK(dump(folder.path("copy.db")) == dump(path));
}

TEST_CASE("occupancy and the latest comparison survive a merge") {
  const Database a, b;
  Trial measured = trial("n=8", "x=1");
  measured.resources.occupancy = 0.25;
  a.record(measured);
  add_comparison(a.connection, {"op", "n=8", "H100", 132, "cold", "plain x=1", 1, 3, 2, "newer"});
  add_comparison(b.connection, {"op", "n=8", "H100", 132, "cold", "plain x=2", 4, 6, 5, "older"});
  b.connection.execute("UPDATE comparisons SET recorded_at = '2000'");
  merge({a.path, a.path}, b.path);
  CHECK(column(b.connection, "SELECT occupancy FROM trial_log") == "0.25;");
  CHECK(b.connection.number("SELECT count(*) FROM comparisons") == 2);
  const std::vector<Comparison> latest = comparisons(b.connection, "op");
  REQUIRE(latest.size() == 1);
  CHECK(latest[0].best_name == "newer");
  CHECK(latest[0].best_ms == 2);
}

TEST_CASE("merges can be repeated, reordered and regrouped") {
  const Database a, b, c;
  a.ship(trial("n=8", "x=1"));
  merge({a.path}, b.path);
  b.ship(trial("n=16", "x=2"), h200);
  c.record(trial("n=4", "x=3"), a100);
  c.store().add_source({"hash", "op", "plain", "(signature)", {{"/moved \"here\".cu", "1"}}});
  a.record(trial("n=8", "x=4"));
  b.ship(trial("n=8", "x=5"));
  date_trials(c, "2999");
  const std::string all = a.folder.path("all.db");
  merge({a.path, b.path, c.path}, all);
  const std::string expected = dump(all);
  CHECK(column(open_existing(all), "SELECT parameters FROM trials ORDER BY 1") ==
        "x=1;x=2;x=3;x=4;x=5;");
  CHECK(source(open_existing(all), "hash").files.begin()->first == "/moved \"here\".cu");

  merge({c.path, all, b.path, b.path}, all);
  CHECK(dump(all) == expected);
  merge({b.path}, c.path);
  merge({c.path}, a.path);
  CHECK(dump(a.path) == expected);
  CHECK(a.shipping() == "H100 x=5;H200 x=2;");
}

TEST_CASE_FIXTURE(Database, "only a race makes a winner in a merge, and refutations hold") {
  const Database other;
  ship(trial("n=8", "x=1"));
  ship(trial("n=16", "x=2"));
  Trial screened = trial("n=8", "x=3");
  screened.ms = 1e-9;
  other.record(screened);
  other.record(trial("n=32", "x=2", Outcome::wrong_result));
  merge({other.path}, path);
  CHECK(shipping() == "H100 x=1;");
}

TEST_CASE_FIXTURE(Database, "a race counts as later than those it knew, whatever the clocks say") {
  const Database shard;
  ship(trial("n=8", "x=1"));
  date_trials(*this, "2999");
  merge({path}, shard.path);
  shard.ship(trial("n=8", "x=2"));
  merge({shard.path}, path);
  CHECK(shipping() == "H100 x=2;");
}

TEST_CASE_FIXTURE(Database, "a run goes on writing to a database that is merged into") {
  const Database earlier;
  earlier.ship(trial("n=8", "x=1"), a100);
  earlier.connection.execute("UPDATE runs SET started_at = '2000'");
  Store writer = store();
  merge({earlier.path}, path);
  writer.add_trial(trial("n=8", "x=2"));
  writer.flush();
  CHECK(column(connection, "SELECT device || parameters FROM trial_log ORDER BY id") ==
        "A100x=1;H100x=2;");
}

TEST_CASE_FIXTURE(Database, "a merge that fails changes nothing") {
  const Database other;
  ship(trial("n=8", "x=1"));
  other.ship(trial("n=16", "x=2"));
  const std::string before = dump(path);
  CHECK_THROWS_AS(merge({other.path, folder.write("text", "words")}, path), UnusableFile);
  // This shows only at the last step.
  other.connection.run_script("PRAGMA foreign_keys = OFF; UPDATE kernels SET binary_hash = 'lost'");
  CHECK_THROWS_AS(merge({other.path}, path), Error);
  CHECK(dump(path) == before);
  CHECK_THROWS_AS(merge({other.path}, folder.path("new.db")), Error);
  CHECK(!fs::exists(folder.path("new.db")));
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::db
