// Times on a card that heats up, or that others use. The fake's clock makes them exact.
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <future>

#include "db/schema.hpp"
#include "tests/common/twice.hpp"
#include "tests/tuner/backend/hip/fake_rocm.hpp"
#include "tuner/worker/card_lock.hpp"

namespace tilesmith::test {
namespace {

struct Moody : Twice {
  explicit Moody(const std::string& mood)
      : environment(fake_rocm().environment + "export MOOD=" + mood + "; ") {
    succeed(*this, "cp " + toolchain::input("tuner/measure/data/moody.cu") + "plain.cu");
    edit("plain.yaml", "[1, 2, 4, 8]", "[1, 2]");
    edit("plain.yaml", "general: {threads: 1}", "");
  }

  // The variants share a binary, and so are tried in order.
  std::string command(const std::string& arguments = "") const {
    return environment + "tilesmith tune twice.yaml n=8 --strategy exhaustive " + arguments;
  }

  double search_ms(const std::string& threads) const {
    return std::stod(trials("search").where("threads", threads).only().at("ms"));
  }

  // How many samples of the fastest variant are not its true time.
  std::int64_t spoilt_samples(const std::string& database) const {
    return db::open_existing(path(database))
        .number(
            "SELECT count(*) FROM trials, json_each(samples) "
            "WHERE parameters = 'threads=2' AND value != 200");
  }

  const std::string environment;
};

TEST_SUITE_BEGIN("card");

TEST_CASE("the control kernel takes a card's slowing out of a search's times" *
          doctest::skip(no_headers)) {
  const Moody card("slowing");
  CHECK(std::stod(query(card, card.command()).only().at("ms")) == 230);
  CHECK(card.search_ms("1") == 210);
  CHECK(card.search_ms("2") == doctest::Approx(200));
}

TEST_CASE("a disturbed sample of the control kernel scales no time" * doctest::skip(no_headers)) {
  const Moody card("disturbed");
  succeed(card, card.command());
  REQUIRE(std::filesystem::exists(card.path("disturbed")));
  CHECK(card.spoilt_samples("tilesmith.db") == 0);
}

TEST_CASE("a variant under the floor is checked on fresh inputs" * doctest::skip(no_headers)) {
  const Moody card("cheat");
  CHECK(card.run(card.command("threads=2")).status == 1);
  CHECK_CONTAINS(card.trials("search").only().at("reason"), "8 of 8 elements of Y are wrong");
}

TEST_CASE("a short call's stored time is bench's, though the card heats up" *
          doctest::skip(no_headers)) {
  const Moody card("hot");
  const auto ms = [](const Record& row, const char* column) { return std::stod(row.at(column)); };
  // The fake's writer would take 250 times as long as the call.
  CHECK(ms(query(card, card.command("threads=2 --timing cold")).only(), "ms") ==
        doctest::Approx(0.2));
  succeed(card, "cp tilesmith.db a.db && cp a.db b.db");
  const Records rows =
      query(card, card.environment +
                      "tilesmith bench twice.yaml n=8 --timing cold --against a.db --against b.db");
  for (const char* other : {"a.db", "b.db"}) {
    const Record& row = rows.at(other[0] - 'a');
    CHECK(row.at("other") == other);
    CHECK(ms(row, "ms") == doctest::Approx(0.2));
    CHECK(ms(row, "other_ms") == doctest::Approx(0.2));
  }
}

TEST_CASE("samples under another program's load are taken again" * doctest::skip(no_headers)) {
  const Moody card("loaded");
  CHECK_CONTAINS(succeed(card, card.command()).err, "hip:0: Another program is loading the card");
  CHECK(card.spoilt_samples("tilesmith.db") == 0);
  succeed(card, "export TILESMITH_BUSY_CARD=ignore; " + card.command("--db heedless.db"));
  CHECK(card.spoilt_samples("heedless.db") > 0);
}

TEST_CASE("a timeout under another program's load is not the variant's" *
          doctest::skip(no_headers)) {
  const Moody card("stalled");
  succeed(card, card.command("threads=2 --timeout 0.5s"));
  require_no_failed_trial(card, "twice");
}

TEST_CASE("a kernel that loads the card after its worker's end still times out" *
          doctest::skip(no_headers)) {
  const Moody card("lingering");
  const Result result = card.run(
      card.environment + "timeout 60 tilesmith tune twice.yaml n=8 threads=2 --timeout 0.2s");
  CHECK(result.status == 1);
  CHECK(card.trials("search").only().at("outcome") == "timeout");
}

TEST_CASE("a card that stays loaded gives no winner" * doctest::skip(no_headers)) {
  const Moody card("calm");
  card.write("load", std::string(10'000, ' '));
  const Result result = card.run("export TILESMITH_BUSY_CARD=fail; " + card.command());
  CHECK(result.status == 1);
  CHECK_CONTAINS(result.err, "no winner: another program is loading the card");
  CHECK(db::open_existing(card.path("tilesmith.db")).number("SELECT count(*) FROM trials") == 0);
  CHECK(card.run("export TILESMITH_BUSY_CARD=never; " + card.command()).status == 2);
}

TEST_CASE("memory that another program has taken is no variant's fault" *
          doctest::skip(no_headers)) {
  const Moody card("full");
  const Result result = card.run(card.command());
  CHECK(result.status == 1);
  CHECK_CONTAINS(result.err, "out of memory");
  require_no_failed_trial(card, "twice");
  const std::string resume = card.environment + "rm full; MOOD=calm tilesmith tune twice.yaml n=8";
  CHECK(query(card, resume).only().at("threads") == "2");
}

TEST_CASE("two campaigns on one card take turns" * doctest::skip(no_headers)) {
  const Moody card("shared");
  succeed(card,
          "(" + card.command("--db a.db") + ") & (" + card.command("--db b.db") + ") && wait $!");
  CHECK(!std::filesystem::exists(card.path("overlap")));
}

TEST_CASE("waiting for the card counts against no timeout or budget" * doctest::skip(no_headers)) {
  const Moody card("calm");
  succeed(card, card.command("--db other.db"));  // Or compiling would hide the waits.
  struct stat folder {};
  stat(card.path("").c_str(), &folder);
  const std::string uuid = fmt::format("{:016x}{:016x}", __builtin_bswap64(folder.st_ino), 0);
  auto campaign =
      std::async(std::launch::async, [&] { return card.run(card.command("--timeout 0.5s")); });
  // Each of the campaign's turns comes after a longer one of this test's.
  for (bool ended = false; !ended;) {
    const CardLock lock(uuid, [] { usleep(1000); });
    ended = campaign.wait_for(std::chrono::milliseconds(600)) == std::future_status::ready;
  }
  const std::string log = campaign.get().err;
  CHECK_CONTAINS(log, "taking turns");
  CHECK_CONTAINS(log, "s more, waiting for the card");
  require_no_failed_trial(card, "twice");
  CHECK(card.trials("final").size() == 2);
  const auto charged_ms = db::open_existing(card.path("tilesmith.db"))
                              .number("SELECT CAST(1000 * sum(seconds) AS INTEGER) FROM trials");
  CHECK(charged_ms <= 1000 * std::stod(log.substr(log.find("Took") + 4)) + 50);
}

TEST_CASE("a card's lock holds across users, and ends with its holder") {
  const std::string uuid = fmt::format("test-{}", getpid());
  struct Taken {};
  const auto is_free = [](const std::string& name) {
    try {
      const CardLock lock(name, [] { throw Taken{}; });
      return true;
    } catch (const Taken&) {
      return false;
    }
  };
  const pid_t holder = fork();
  if (holder == 0) {
    constexpr uid_t nobody = 65534;
    [[maybe_unused]] const int only_root_may = setuid(nobody);
    const CardLock lock(uuid, [] {});
    std::raise(SIGSTOP);
    _exit(0);
  }
  waitpid(holder, nullptr, WUNTRACED);
  CHECK(!is_free(uuid));
  CHECK(is_free(uuid + "-other"));
  kill(holder, SIGKILL);
  waitpid(holder, nullptr, 0);
  CHECK(is_free(uuid));
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
