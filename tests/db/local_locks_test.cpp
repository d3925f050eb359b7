#include "db/local_locks.hpp"

#include "tests/common/sandbox.hpp"

namespace tilesmith::test {
namespace {

TEST_SUITE_BEGIN("db");

TEST_CASE("a file's own mount decides whether its locks are local") {
  const Sandbox folder;
  const std::string table =
      folder.write("mounts", R"(a:/h /home nfs rw,vers=3,nolock,local_lock=all 0 0
/dev/sda1 / ext4 rw 0 0
/dev/sdb1 /home/fast xfs rw 0 0
a:/p /my\040work nfs4 rw,local_lock=posix,addr=10.0.0.1 0 0
a:/f /flock nfs4 rw,local_lock=flock 0 0
a:/n /none nfs4 rw,local_lock=none 0 0
m@tcp:/s /scratch lustre rw,localflock 0 0
m@tcp:/t /twice lustre rw,localflock 0 0
m@tcp:/t /twice lustre rw,flock 0 0
)");
  const auto option = [&](const char* file) { return db::local_lock_option(file, table.c_str()); };
  CHECK(option("/home/me/a.db") == "nolock");
  CHECK(option("/my work/a.db") == "local_lock=posix");
  CHECK(option("/scratch/a.db") == "localflock");
  for (const char* file :
       {"/a.db", "/homely/a.db", "/home/fast/a.db", "/flock/a.db", "/none/a.db", "/twice/a.db"})
    CHECK(option(file).empty());
  CHECK(db::local_lock_option("/home/a.db", folder.path("absent").c_str()).empty());
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
