// Stored results stay right, and are not lost, whatever happens to their files and to other
// problems.
#include "db/schema.hpp"
#include "tests/common/synthetic_clock.hpp"
#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

void change(const Twice& twice, const std::string& sql) {
  db::open_existing(twice.path("tilesmith.db")).run_script(sql);
}

bool serves(const Twice& twice, const std::string& problem) {
  return twice.run("tilesmith best twice " + problem).status == 0;
}

TEST_CASE_FIXTURE(Twice, "a damaged binary is never run, and tune builds it again") {
  tune("n=64 threads=2");
  change(*this, "UPDATE binaries SET image = image || 'x'");
  for (const std::string command :
       {"export twice", "bench twice.yaml n=64 --device host",
        "profile twice.yaml n=64 --device host", "merge tilesmith.db -o all.db"}) {
    const Result result = run("tilesmith " + command);
    CHECK(result.status == 2);
    CHECK_CONTAINS(result.err, "the binary for n=64 dtype=f32 is damaged");
  }
  tune("n=64 threads=4");
  CHECK(trials("final").where("threads", "2").size() == 2);
  succeed(*this, "tilesmith export twice");
}

TEST_CASE_FIXTURE(Twice, "a copy of a project is judged by its own files") {
  tune("n=64 threads=2");
  CHECK(read("tilesmith.db").find(path("")) == std::string::npos);
  succeed(*this, "mkdir copy alone && cp *.* copy && cp *.db alone && echo >>copy/plain.cu");
  CHECK_CONTAINS(run("tilesmith export twice --db copy/tilesmith.db").err, "plain.cu was edited");
  succeed(*this, "tilesmith export twice");
  CHECK(run("cd copy && tilesmith export twice --db ../alone/tilesmith.db").status == 1);

  // A winner of the edited files does not displace one that is current here.
  succeed(*this, "cd copy && " + tune_command("n=64 threads=4"));
  succeed(*this, "tilesmith merge copy/tilesmith.db -o tilesmith.db");
  CHECK(query(*this, "tilesmith best").only().at("threads") == "2");
}

TEST_CASE_FIXTURE(Twice, "a problem that no variant passes costs only the calls like it") {
  edit("twice.yaml", "buffers:", "arguments:\n  scale: {type: f64, default: 1}\nbuffers:");
  edit("plain.yaml", "[X, Y, n]", "[X, Y, n, scale]");
  edit("plain.cu", "long long n", "long long n, double scale");
  plant("if (scale > 1e38 || n > 3000) return;");
  tune("n=64 threads=2");

  const Result overflow = run(tune_command("n=512 scale=1e39 threads=2"));
  CHECK(overflow.status == 1);
  CHECK_CONTAINS(overflow.err, "no variant has passed n=512");
  CHECK_FALSE(serves(*this, "n=64 scale=1e39"));
  CHECK(serves(*this, "n=1024 scale=-3"));
  CHECK(serves(*this, "n=1023 scale=2"));

  // Here the size is to blame too.
  CHECK(run(tune_command("n=4096 scale=1e39 threads=2")).status == 1);
  for (const char* call : {"n=4096", "n=3002", "n=8191"}) CHECK_FALSE(serves(*this, call));
  CHECK(query(*this, "tilesmith best twice n=63").only().at("match") == "general");
  CHECK(tune("n=64 threads=2").at("match") == "exact");
  CHECK_CONTAINS(succeed(*this, "tilesmith export twice").out, "it failed on n=4096");
}

TEST_CASE_FIXTURE(Twice, "a withdrawn winner is named, and is back once it passes a retry") {
  plant(R"(if (blockDim.x == 8 && access("broken", F_OK) == 0) return;)");
  tune("n=64 threads=8");
  write("broken", "");
  const std::string notice = "the winner for n=64 dtype=f32 on ";
  const Result failed = run(tune_command("n=16 threads=8"));
  CHECK_CONTAINS(failed.err, notice);
  CHECK_CONTAINS(failed.err, "is withdrawn: plain threads=8 failed on n=16 dtype=f32: ");
  CHECK_CONTAINS(run("tilesmith export twice").err, notice);

  CHECK(run(tune_command("n=64 threads=8 --retry")).status == 1);
  succeed(*this, "rm broken");
  CHECK(run(tune_command("n=64 threads=8")).status == 1);
  CHECK(tune("n=16 threads=8 --retry").at("threads") == "8");
  CHECK(query(*this, "tilesmith best").size() == 2);
}

TEST_CASE_FIXTURE(Twice, "the verdicts of earlier checks are repeated by the same command") {
  plant(R"(if (blockDim.x == 8 && access("broken", F_OK) == 0) __builtin_trap();)");
  write("broken", "");
  CHECK(run(tune_command("n=64 threads=8")).status == 1);
  tune("n=64 threads=2");
  succeed(*this, "rm broken");
  change(*this, "UPDATE runs SET audit_version = 1");
  CHECK_CONTAINS(succeed(*this, "tilesmith export twice").err, "`tilesmith tune twice.yaml n=64");
  tune("n=64 threads=8");
  CHECK(trials("retry").only().at("outcome") == "ok");
  CHECK(succeed(*this, "tilesmith export twice").err.find("weaker") == std::string::npos);
}

TEST_CASE_FIXTURE(Twice, "winners that a merge brought together meet in the next race") {
  plant_times(*this, "blockDim.x == 2 ? 1 : 3");
  tune("n=8 threads=2");
  tune("n=8 threads=4 --db other.db");
  succeed(*this, "tilesmith merge other.db -o tilesmith.db");
  CHECK(query(*this, "tilesmith best").only().at("threads") == "2");
  CHECK(tune("n=8 threads=8").at("threads") == "2");
  CHECK(trials("final").where("threads", "4").size() == 2);
}

TEST_CASE_FIXTURE(Twice, "only a shard works on a file system without locks") {
  write("no_locks.cpp", R"(
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>
extern "C" int fcntl(int file, int command, long argument) {
  if (command < 5 || command > 7) return syscall(SYS_fcntl, file, command, argument);
  errno = ENOLCK;  // For F_GETLK, F_SETLK and F_SETLKW.
  return -1;
}
extern "C" int fcntl64(int, int, long) __attribute__((alias("fcntl")));)");
  succeed(*this, "c++ -shared -fPIC no_locks.cpp -o no_locks.so");
  const std::string command = "LD_PRELOAD=$PWD/no_locks.so " + tune_command("n=8 threads=2");
  const Result refusal = run(command);
  CHECK(refusal.status == 2);
  CHECK_CONTAINS(refusal.err, "its file system has no file locks");
  succeed(*this, command + " --assigned 'n=8 dtype=f32'");
  CHECK(serves(*this, "n=8"));
}

}  // namespace
}  // namespace tilesmith::test
