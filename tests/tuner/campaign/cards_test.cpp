// Campaigns on several devices.
#include <sstream>
#include <utility>

#include "db/schema.hpp"
#include "tests/common/synthetic_clock.hpp"
#include "tests/common/twice.hpp"
#include "tuner/campaign/work_queue.hpp"

namespace tilesmith::test {
namespace {

const db::DeviceModel h100{"cuda", "H100", "sm_90a", 132};
const db::DeviceModel a100{"cuda", "A100", "sm_80", 108};

// Nothing if the card is done, and -1 if it would have to wait.
std::optional<int> next(WorkQueue& queue, std::size_t card, std::vector<Assignment> again = {}) {
  struct Waiting {};
  try {
    return queue.next(
        card, [&] { return std::exchange(again, {}); }, [] { throw Waiting{}; });
  } catch (const Waiting&) {
    return -1;
  }
}

TEST_CASE("cards of one model share the problems, and each model gets them all") {
  WorkQueue queue({h100, a100, h100}, 2);
  CHECK(queue.total() == 4);
  CHECK(next(queue, 2) == 0);
  CHECK(next(queue, 0) == 1);
  CHECK(next(queue, 0) == -1);
  CHECK(next(queue, 1) == 0);
  CHECK(next(queue, 1) == 1);
  CHECK(next(queue, 1) == -1);
  CHECK(next(queue, 2, {{a100, 0}}) == -1);
  CHECK(next(queue, 1) == 0);
  CHECK(!next(queue, 1));
  CHECK(!next(queue, 0));
}

TEST_CASE("a lost card's problem goes to another of its model, but only once") {
  WorkQueue queue({h100, h100, a100}, 1);
  CHECK(next(queue, 2) == 0);
  CHECK(!queue.hand_over(2));
  queue.retire(2);
  CHECK(next(queue, 0) == 0);
  CHECK(queue.hand_over(0));
  CHECK(next(queue, 0) == -1);
  CHECK(next(queue, 1) == 0);
  CHECK(!queue.hand_over(1));
  CHECK(!next(queue, 1, {{a100, 0}}));
}

struct Cards : Twice {
  Cards() { write("all.yaml", "{operation: twice.yaml, problems: {n: [8, 16, 24]}}"); }
};

TEST_CASE_FIXTURE(Cards, "a problem is raced on one card, even if its first worker is lost") {
  plant(R"(if (n == 16 && unlink("kill-once") == 0) raise(SIGKILL);)");
  write("plain.cu", "#include <signal.h>\n" + read("plain.cu"));
  write("kill-once", "");
  const Result result = succeed(*this, "tilesmith tune all.yaml --device host,host");
  CHECK_CONTAINS(result.err, "[2/3] n=16 dtype=f32: goes to another card: the worker was killed");
  CHECK_CONTAINS(result.err, "host:0 [");
  CHECK_CONTAINS(result.err, "host:1 [");
  CHECK(query(*this, "tilesmith best").size() == 3);
  CHECK(trials("search").where("outcome", "ok").size() == 12);

  const db::Connection database = db::open_existing(path("tilesmith.db"));
  CHECK(database.number("SELECT count(*) FROM (SELECT DISTINCT run_id, problem_id FROM trials "
                        "WHERE stage = 'final')") == 3);
}

TEST_CASE_FIXTURE(Cards, "a problem that one card cannot prepare goes to another") {
  edit("reference.cu", "  for (", R"(if (unlink("fail-once") == 0) abort(); for ()");
  write("reference.cu", "#include <stdlib.h>\n#include <unistd.h>\n" + read("reference.cu"));
  write("fail-once", "");
  const std::string log =
      succeed(*this, "tilesmith tune twice.yaml n=8 threads=2 --device host,host").err;
  CHECK_CONTAINS(log, "goes to another card: cannot compute the reference");

  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) CHECK_MESSAGE(line.starts_with("host:"), line);
}

TEST_CASE_FIXTURE(Cards, "a winner that another card proves wrong is replaced") {
  edit("plain.yaml", "[1, 2, 4, 8]", "[1, 8]");
  plant_times(*this, "blockDim.x == 1 ? 3 : 1", "if (blockDim.x == 8 && n == 24) return;");
  const Records winners = query(*this, "tilesmith tune all.yaml --device host,host");
  CHECK(winners.where("match", "exact").where("threads", "1").size() == 3);
}

TEST_CASE_FIXTURE(Cards, "a list of devices is checked, and one that does not open is left out") {
  for (const char* list : {"cuda:1,1", "host,", "0,1", "all,host"}) {
    CHECK_MESSAGE(run("tilesmith tune all.yaml --device " + std::string(list)).status == 2, list);
  }
  CHECK(run("tilesmith tune all.yaml --device cuda:998,999").status == 1);
  CHECK(!std::filesystem::exists(path("tilesmith.db")));
  CHECK_CONTAINS(
      succeed(*this, "tilesmith tune twice.yaml n=8 threads=2 --device cuda:999,host").err,
      "cuda:999 warning: left out");
}

}  // namespace
}  // namespace tilesmith::test
