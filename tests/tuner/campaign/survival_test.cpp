// Campaigns that are killed, or whose compiler, disk or database fails them.
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <random>
#include <sstream>

#include "db/schema.hpp"
#include "tests/common/long.hpp"
#include "tests/common/synthetic_clock.hpp"
#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

std::string data(const std::string& name) {
  return shell_quoted(source_path("tests/tuner/campaign/data/" + name));
}

// A shell command that waits for another to succeed, and fails after a minute.
std::string until(const std::string& condition) {
  return "timeout 60 sh -c " + shell_quoted("until " + condition + "; do sleep 0.02; done");
}

// Whatever the program starts inherits its working directory.
void require_no_survivor(const Sandbox& sandbox) {
  succeed(sandbox, "export HERE=\"$PWD\"; cd /; " +
                       until(R"([ $(readlink /proc/[0-9]*/cwd | grep -cxF "$HERE") -le 1 ])"));
}

struct Witness : Twice {
  Witness() {
    succeed(*this, "cp " + data("witness") + "/* .");
    write("all.yaml",
          "{operation: twice.yaml, problems: {n: [8, 16]}, strategy: random, timeout: 90s}");
  }

  static std::string campaign(int trials) {
    return fmt::format("tilesmith tune all.yaml --device host --trials {}", trials);
  }

  db::Connection database() const { return db::open_or_create(path("tilesmith.db")); }

  void require_intact() const {
    const db::Connection connection = database();
    REQUIRE(connection.number("SELECT integrity_check = 'ok' FROM pragma_integrity_check") == 1);
    REQUIRE(connection.number("SELECT count(*) FROM pragma_foreign_key_check") == 0);
  }

  void require_complete(int problems, int trials) const {
    require_intact();
    const db::Connection connection = database();
    REQUIRE(connection.number("SELECT count(*) FROM winners") == problems);
    REQUIRE(connection.number("SELECT count(*) FROM trials WHERE outcome != 'ok'") == 0);
    for (const std::string what : {"*", "DISTINCT problem || parameters"}) {
      REQUIRE(connection.number("SELECT count(" + what +
                                ") FROM trial_log WHERE stage = 'search'") == problems * trials);
    }
  }

  struct Ending {
    int status = 0;
    double seconds_to_stop = 0;
    double seconds_lost = 0;  // Since the end of the first trial that is missing.
  };

  Ending end_after(double seconds, const std::string& signal, const std::string& command) const {
    write("begun", "");
    const Result result = run(fmt::format(
        "env --default-signal=INT {} >/dev/null & sleep {:.3f}; date +%s.%N; kill -{} $!; wait $!; "
        "status=$?; date +%s.%N; exit $status",
        command, seconds, signal));
    double signalled = 0;
    double ended = 0;
    std::istringstream(result.out) >> signalled >> ended;
    require_no_survivor(*this);
    require_intact();
    return {result.status, ended - signalled,
            std::max(0.0, signalled - first_loss().value_or(ended))};
  }

  // A trial has ended by the time the next variant begins. The awkward call has another size.
  std::optional<double> first_loss() const {
    const db::Connection connection = database();
    std::istringstream log(read("begun"));
    bool is_lost = false;
    int n = 0;
    int tag = 0;
    for (double time = 0; log >> n >> tag >> time;) {
      if (is_lost) return time;
      is_lost =
          connection.number("SELECT count(*) FROM trial_log WHERE problem = ? AND parameters = ?",
                            fmt::format("n={} dtype=f32", n),
                            fmt::format("tens={} ones={}", tag / 10, tag % 10)) == 0;
    }
    return std::nullopt;
  }
};

// Ends campaigns at random moments, each up to four times, until `count` signals have found one
// running. Every tenth begins with nothing compiled. Returns the worst of each figure.
Witness::Ending survive(int count, const std::string& signal, int status, int trials,
                        double latest) {
  std::mt19937 random(status);
  std::uniform_real_distribution<double> moment(0, latest);
  Witness::Ending worst;
  for (int campaigns = 1, hits = 0; hits < count; ++campaigns) {
    const Witness witness;
    const std::string command =
        (campaigns % 10 == 0 ? "TILESMITH_CACHE=cache " : "") + Witness::campaign(trials);
    for (int round = 0; round < 4 && hits < count; ++round) {
      const Witness::Ending ending = witness.end_after(moment(random), signal, command);
      if (ending.status == 0) break;
      REQUIRE(ending.status == status);
      ++hits;
      worst.seconds_lost = std::max(worst.seconds_lost, ending.seconds_lost);
      worst.seconds_to_stop = std::max(worst.seconds_to_stop, ending.seconds_to_stop);
    }
    succeed(witness, command);
    witness.require_complete(2, trials);
  }
  return worst;
}

TEST_CASE("a campaign that is killed a few times completes") { survive(4, "KILL", 137, 12, 0.8); }

LONG_TEST_CASE("200 kills lose at most a second each") {
  const double lost = survive(200, "KILL", 137, 100, 3).seconds_lost;
  fmt::print("200 kills: the oldest trial lost had ended {:.2f} s before\n", lost);
  CHECK(lost < 1);
}

LONG_TEST_CASE("Ctrl-C and SIGTERM lose nothing, and stop within two seconds") {
  for (const auto& [signal, status] : {std::pair("INT", 130), std::pair("TERM", 143)}) {
    const Witness::Ending worst = survive(12, signal, status, 100, 3);
    fmt::print("12 of SIG{}: the slowest stop took {:.2f} s\n", signal, worst.seconds_to_stop);
    CHECK(worst.seconds_lost == 0);
    CHECK(worst.seconds_to_stop < 2);
  }
}

TEST_CASE_FIXTURE(Witness,
                  "a signal that comes twice stops in order, and the resume goes on there") {
  write("hook", R"(
[ $(grep -o '^16 [0-9]*' begun | sort -u | wc -l) = 3 ] || exit 0
rm hook; tuner=$(cat pid); kill -TERM $tuner; sleep 0.002; kill -TERM $tuner; sleep 60)");
  const Result stopped = run(campaign(3) + " & echo $! >pid; wait $!");
  CHECK(stopped.status == 143);
  CHECK_CONTAINS(stopped.err, "n=16 dtype=f32: stopped after 2 trials, best ");
  CHECK(trials("search").size() == 5);

  const std::string log = succeed(*this, campaign(3)).err;
  CHECK(log.find("[2/2]") < log.find("[1/2]"));
  require_complete(2, 3);
}

TEST_CASE_FIXTURE(Witness, "SIGTERM ends a campaign that is busy with something long") {
  write("cxx", "echo $$ >pid; mv pid busy; exec sleep 60");
  const Result result = run("CXX='sh cxx' " + campaign(1) + " & " + until("[ -e busy ]") +
                            "; kill $!; wait $!; echo $?; kill $(cat busy)");
  CHECK(result.out == "143\n");
  CHECK(result.status == 0);  // The wait was not over.
}

TEST_CASE_FIXTURE(Witness, "a locked database is waited for aloud, but not after SIGTERM") {
  const db::Connection other = database();
  other.execute("BEGIN IMMEDIATE");
  const Result stopped =
      run(fmt::format("({0} 2>patient; echo $? >status) & {0} 2>log & {1}; kill $!; wait $!",
                      campaign(1), until("grep -q locked log && grep -q locked patient")));
  CHECK(stopped.status == 143);
  CHECK_CONTAINS(read("log"), "tilesmith.db is locked by another process");
  other.execute("COMMIT");
  succeed(*this, until("[ -s status ]"));
  CHECK(read("status") == "0\n");
  require_complete(2, 1);
}

LONG_TEST_CASE("a database that stays locked ends the campaign with its cause") {
  const Witness witness;
  const db::Connection other = witness.database();
  other.execute("BEGIN IMMEDIATE");
  const Result result = witness.run(Witness::campaign(1));
  CHECK(result.status == 1);
  CHECK_CONTAINS(result.err, "tilesmith.db: database is locked");
}

TEST_CASE_FIXTURE(Witness,
                  "eight campaigns write to one new database, even with no room for logs") {
  succeed(*this, "for n in $(seq 8 15); do { " + tune_command("n=$n --trials 2 --timeout 90s") +
                     " 2>/dev/full || touch failed; } & done; wait; [ ! -e failed ]");
  require_complete(8, 2);
}

TEST_CASE("the worker keeps no code of the variants that led a search before") {
  const Twice twice;
  plant_times(twice, "8 / blockDim.x", R"(static bool begun = false;
    if (!begun && system("ls -l /proc/$PPID/fd | grep -c memfd:tilesmith >>loaded") != 0) return;
    begun = true;)");
  twice.write("plain.cu", "#include <stdlib.h>\n" + twice.read("plain.cu"));
  twice.tune("n=8 --strategy exhaustive --timeout 90s");
  // Each of the four is faster than the last. The final race loads them all again.
  std::istringstream log(twice.read("loaded"));
  const std::vector<int> loaded{std::istream_iterator<int>(log), {}};
  REQUIRE(loaded.size() > 5);
  CHECK(*std::max_element(loaded.begin(), loaded.begin() + 6) <= loaded[0] + 1);
}

bool can_mount() { return Sandbox().run("unshare -rm mount -t tmpfs none .").status == 0; }

TEST_CASE("a disk that fills up or is read-only loses nothing that was stored" *
          doctest::skip(!can_mount())) {
  const Witness witness;
  witness.write("hook", "grep -q '^16 ' begun && rm hook && cat /dev/zero >disk/rest; true");
  witness.write("scenario", fmt::format(R"(
mkdir disk && mount -t tmpfs -o size=2m none disk || exit
export TILESMITH_DB=disk/a.db
{0} >/dev/null 2>full; echo full $?
tilesmith best twice n=8 | grep -c exact
rm disk/rest
{0} >/dev/null; echo resumed $?
mount -o remount,bind,ro disk
{0} 2>read-only; echo read-only $?
tilesmith export twice -o twice.hpp && cp disk/a.db tilesmith.db)",
                                        Witness::campaign(2)));
  CHECK(succeed(witness, "unshare -rm sh scenario").out == "full 1\n1\nresumed 0\nread-only 2\n");
  CHECK_CONTAINS(witness.read("full"), "disk/a.db: database or disk is full");
  CHECK_CONTAINS(witness.read("full"), "could not be stored. The same command resumes.");
  CHECK_CONTAINS(witness.read("read-only"), "disk/a.db: attempt to write a readonly database");
  witness.require_complete(2, 2);
}

struct FaultyCompiler : Twice {
  // The source names the folder, so that no earlier test has left its binaries in the cache.
  explicit FaultyCompiler(const std::string& faults) {
    succeed(*this, "mkdir bin && cp " + data("faulty_compiler") + " bin/c++");
    edit("plain.yaml", "[1, 2, 4, 8]", "[1]\n  fault: " + faults);
    edit("plain.yaml", "general: {threads: 1}", "constants: [fault]");
    edit("plain.cu", "// Tests put faults here.", "static_assert(fault >= 0); // " + path(""));
  }

  static std::string command(const std::string& arguments) {
    return "PATH=$PWD/bin:$PATH " + tune_command("n=8 " + arguments);
  }

  Records of(int fault) const { return trials("search").where("fault", std::to_string(fault)); }
};

TEST_CASE("a compiler's failure costs one trial, and one for want of memory or disk none") {
  const FaultyCompiler twice("[0, 2, 3, 4, 5]");
  const std::string log = succeed(twice, FaultyCompiler::command("--trials 5")).err;
  CHECK_CONTAINS(twice.of(2).only().at("reason"), "Segmentation fault");
#ifndef __SANITIZE_ADDRESS__
  CHECK_CONTAINS(log, "3 variant(s) did not compile");
  CHECK(twice.trials("search").size() == 2);
#endif
  twice.write("mended", "");
  succeed(twice, FaultyCompiler::command("--trials 5"));
  for (const int fault : {4, 5}) CHECK(twice.of(fault).only().at("outcome") == "ok");
}

TEST_CASE("a compiler that hangs is not charged to the budget, and does not outlive the tuner") {
  const FaultyCompiler twice("[0, 1]");
  succeed(twice, FaultyCompiler::command("fault=0"));
  const Result killed = twice.run(FaultyCompiler::command("fault=1") + " & " +
                                  until("[ -e hanging ]") + "; kill -KILL $!; wait $!");
  CHECK(killed.status == 137);
  require_no_survivor(twice);

  succeed(twice, "TILESMITH_COMPILE_TIMEOUT=0.5s " + FaultyCompiler::command("--trials 2"));
  require_no_survivor(twice);
  CHECK_CONTAINS(twice.of(1).only().at("reason"), "the compiler stalled");
  CHECK(db::open_existing(twice.path("tilesmith.db"))
            .number("SELECT seconds < 0.5 FROM trials WHERE outcome = 'compile_error'") == 1);
}

}  // namespace
}  // namespace tilesmith::test
