// What is held against a variant, and what is not.
#include "tests/common/synthetic_clock.hpp"
#include "tests/common/twice.hpp"
#include "tests/tuner/backend/hip/fake_rocm.hpp"

namespace tilesmith::test {
namespace {

// One source serves all tests, so its behaviour is chosen by $HABIT.
struct Habit : Twice {
  Habit() {
    plant_times(*this, "blockDim.x == 8 ? 1 : 5", R"(static int calls = 0;
      const auto has = [](const char* name) { return strcmp(getenv("HABIT"), name) == 0; };
      if (i == 0 && n == 8) {
        const bool is_first = calls++ == 0;
        if (has("slow_start") && blockDim.x == 8 && is_first) take_ms(400);
        if (has("late_start") && blockDim.x == 8 && is_first) usleep(1100000);
        if (has("crash_once") && unlink("armed") == 0) __builtin_trap();
        if (has("crash_later") && !is_first) __builtin_trap();
        if (has("starve") && unlink("armed") == 0) Y[0] = *new volatile char[n << 58];
        static Element first_input = X[0];
        if (has("remember") && X[0] != first_input) return;
      })");
    write("plain.cu", "#include <stdlib.h>\n" + read("plain.cu"));
    edit("plain.yaml", "[1, 2, 4, 8]", "[1, 8]");
    write("armed", "");
  }

  static std::string command(const std::string& habit, const std::string& arguments = "") {
    return "HABIT=" + habit + " " + tune_command("n=8 --strategy exhaustive " + arguments);
  }
};

TEST_CASE_FIXTURE(Habit, "one slow first call rules no variant out") {
  std::string tune;
  SUBCASE("as a clear loser") { tune = command("slow_start"); }
  SUBCASE("by a timeout") { tune = command("late_start", "--timeout 1s"); }
  CHECK(query(*this, tune).only().at("threads") == "8");
}

TEST_CASE_FIXTURE(Habit, "a crash that does not repeat in a fresh worker bars no variant") {
  succeed(*this, command("crash_once", "threads=8"));
  CHECK(!std::filesystem::exists(path("armed")));
  require_no_failed_trial(*this, "twice");
}

TEST_CASE_FIXTURE(Habit, "a crash on each worker's second call does") {
  CHECK(run(command("crash_later", "threads=8")).status == 1);
  CHECK(trials("search").only().at("outcome") == "crash");
}

TEST_CASE_FIXTURE(Habit, "a worker that runs out of memory blames no variant") {
  const Result result = run(command("starve", "threads=8"));
  CHECK(result.status == 1);
  CHECK_CONTAINS(result.err, "ran out of memory");
  succeed(*this, command("starve", "threads=8"));
  require_no_failed_trial(*this, "twice");
}

TEST_CASE_FIXTURE(Habit, "a winner must be right beside a call with other inputs") {
  CHECK(run(command("remember", "threads=8")).status == 1);
  CHECK_CONTAINS(trials("final").only().at("reason"), "in one of two calls at once");
}

TEST_CASE("an integrated GPU counts the page cache as free" * doctest::skip(no_headers)) {
  succeed(Twice(), fake_rocm().environment +
                       "FAKE_ROCM_INTEGRATED=1 tilesmith tune twice.yaml n=8 threads=1");
}

}  // namespace
}  // namespace tilesmith::test
