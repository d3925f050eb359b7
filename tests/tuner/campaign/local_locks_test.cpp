#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

TEST_SUITE_BEGIN("campaign");

TEST_CASE_FIXTURE(Twice, "where locks are local, only one machine writes to a database") {
  write("mounts", "server:/export / nfs rw,nolock 0 0\n");
  write("machine.cpp", R"(
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
extern "C" FILE* setmntent(const char*, const char* mode) { return fopen("mounts", mode); }
extern "C" int gethostname(char* name, size_t) { return !strcpy(name, getenv("MACHINE")); })");
  succeed(*this, "c++ -shared -fPIC machine.cpp -o machine.so");
  const std::string first = "LD_PRELOAD=$PWD/machine.so MACHINE=node1 ";
  const std::string second = "LD_PRELOAD=$PWD/machine.so MACHINE=node2 ";
  const std::string tuning = tune_command("n=8 threads=2");
  succeed(*this, second + tuning);
  succeed(*this, first + tuning);
  CHECK(!std::filesystem::is_symlink(path("tilesmith.db-writer")));

  // Another writer is at work on the first machine while one more comes and goes.
  const int other = open(path("tilesmith.db-lock").c_str(), O_RDWR | O_CLOEXEC);
  const struct flock shared { .l_type = F_RDLCK };
  REQUIRE(fcntl(other, F_OFD_SETLK, &shared) == 0);
  succeed(*this, first + tuning);
  close(other);
  const std::string stored = read("tilesmith.db");

  const Result refusal = run(second + tuning);
  CHECK(refusal.status == 2);
  CHECK_CONTAINS(refusal.err, "mounted with nolock");
  CHECK_CONTAINS(refusal.err, "node1 writes to it");
  succeed(*this, second + "tilesmith export twice -o twice.hpp");
  succeed(*this, second + "tilesmith merge tilesmith.db -o own.db");
  CHECK(run(second + "tilesmith merge own.db -o tilesmith.db").status == 2);

  // To the second machine, a write in progress looks like one whose writer was killed.
  write("tilesmith.db-journal", std::string(512, 'j'));
  CHECK_CONTAINS(run(second + "tilesmith best").err, "a write to it is unfinished");
  CHECK(std::filesystem::exists(path("tilesmith.db-journal")));
  CHECK(read("tilesmith.db") == stored);
  succeed(*this, first + "tilesmith best");
  succeed(*this, second + tuning);

  succeed(*this, "ln -s node1 tilesmith.db-writer");
  succeed(*this, second + tuning + " --assigned 'n=8 dtype=f32'");
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
