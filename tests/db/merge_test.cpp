#include "db/merge.hpp"

#include <doctest/doctest.h>

#include <filesystem>

#include "tests/db/database.hpp"

namespace tilesmith::db {
namespace {

namespace fs = std::filesystem;

TEST_SUITE_BEGIN("db");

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
  each.samples = {{0.1}, {0.3}};
  each.seconds = 2;
  each.resources = {3, 4, 5};
  writer.add_trial(each);
  each.stage = Stage::final;
  const std::string image("a\0b", 3);
  writer.add_kernel({each, {content_hash(image), "(plan)", true, 6, 7, 8, 9, 10}, image});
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
  const std::vector<ComparisonRecord> latest = comparisons(b.connection, "op");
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
  other.ship(trial("n=32", "x=4"));
  merge({other.path}, path);
  CHECK(shipping() == "H100 x=1;H100 x=4;");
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

Trial taking(double ms, const std::string& parameters) {
  Trial result = trial("n=8", parameters);
  result.ms = ms;
  return result;
}

TEST_CASE("of winners that never met, the fastest that is current stays") {
  const Database a, b, ab, ba;
  a.ship(taking(1, "x=1"));
  std::string expected = "H100 x=2;";
  Trial later = taking(2, "x=2");
  SUBCASE("current") { expected = "H100 x=1;"; }
  SUBCASE("outraced") { merge({a.path}, b.path); }
  SUBCASE("refuted") { b.record(trial("n=8", "x=1", Outcome::wrong_result)); }
  SUBCASE("of an earlier version of its family") {
    later.source_hash = "edited";
    b.store().add_source({"edited", "op", "plain"});
  }
  SUBCASE("under weaker checks") { a.connection.execute("UPDATE runs SET audit_version = 1"); }
  b.ship(later);
  merge({a.path, b.path}, ab.path);
  merge({b.path}, ba.path);
  merge({a.path, a.path}, ba.path);
  CHECK(ab.shipping() == expected);
  CHECK(dump(ab.path) == dump(ba.path));
}

TEST_CASE("a retry that passes clears the failures before it, in whichever database") {
  const Database a, b;
  a.ship(trial("n=8", "x=1"));
  a.record(trial("n=8", "x=1", Outcome::crash));
  merge({a.path}, b.path);
  Trial retry = trial("n=8", "x=1");
  retry.stage = Stage::retry;
  b.record(retry);
  CHECK(a.shipping().empty());
  merge({a.path}, b.path);
  merge({b.path}, a.path);
  CHECK(a.shipping() + b.shipping() == "H100 x=1;H100 x=1;");
  a.record(trial("n=8", "x=1", Outcome::crash));
  merge({a.path}, b.path);
  CHECK(b.shipping().empty());
}

TEST_CASE("a merge takes the intact copy of a binary, and spreads no damaged one") {
  const Database damaged, intact, empty;
  damaged.ship(trial("n=8", "x=1"));
  damaged.connection.execute("UPDATE binaries SET image = 'imagf'");
  intact.ship(trial("n=9", "x=1"));
  CHECK_THROWS_WITH(merge({damaged.path}, empty.path),
                    doctest::Contains("n=8 dtype=f16 is damaged"));
  merge({damaged.path, intact.path}, empty.path);
  merge({intact.path}, damaged.path);
  CHECK(binary(empty.connection, any_kernel.binary_hash) == "image");
  CHECK(binary(damaged.connection, any_kernel.binary_hash) == "image");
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
