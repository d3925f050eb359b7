// The public header, in this process, which is not the tilesmith program.
#include <csignal>

#include "db/schema.hpp"
#include "include/tilesmith/tilesmith.hpp"
#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

struct Listener : Reporter {
  void note(const std::string& line) override { notes += line + "\n"; }
  void progress(const Progress& state) override {
    if (state.trials >= stop_after) stop.request_stop();
  }

  std::string notes;
  std::size_t stop_after = SIZE_MAX;
  std::stop_source stop;
};

const std::filesystem::path build = std::filesystem::read_symlink("/proc/self/exe").parent_path();

struct Library : Twice {
  Library() { setenv("TILESMITH_CACHE", (build / "test-cache").c_str(), 1); }

  TuneOptions options{.target = path("twice.yaml"),
                      .fields = {{"n", "64"}},
                      .settings = {{"trials", "3"}},
                      .database = path("tilesmith.db"),
                      .device = "host",
                      .program = build / "tilesmith"};
  Query all{.operation = "twice", .database = options.database};
  Listener listener;
};

TEST_CASE("another program tunes, queries and exports, and keeps its signals") {
  Library library;
  library.options.fields["threads"] = "2";
  const auto handler = std::signal(SIGINT, SIG_IGN);
  const Tuned tuned = tune(library.options, library.listener);
  CHECK((std::signal(SIGINT, handler) == SIG_IGN));
  CHECK_CONTAINS(library.listener.notes, "Tuning twice on ");
  CHECK(tuned.missing == 0);
  REQUIRE(tuned.winners.size() == 1);
  CHECK(tuned.winners[0].parameters.at("threads") == "2");
  CHECK(tuned.winners[0].ms.value_or(0) > 0);

  Query other = library.all;
  other.fields["n"] = "128";
  const Winner nearest = best(other).at(0);
  CHECK(nearest.match == "nearest");
  CHECK(!nearest.ms);
  CHECK(trials(other).empty());
  other.timing = nearest.timing;
  CHECK(best(other).size() == 1);
  CHECK(trials(library.all).size() == query(library, "tilesmith trials twice").size());
  CHECK(export_header({.operation = "twice", .database = library.options.database},
                      library.listener) == succeed(library, "tilesmith export twice").out);
}

TEST_CASE("a stop token ends a campaign, whose trials are kept") {
  Library library;
  library.listener.stop_after = 1;
  CHECK_THROWS_AS(tune(library.options, library.listener, library.listener.stop.get_token()),
                  Stopped);
  CHECK_CONTAINS(library.listener.notes, "stopped after 1 trial");
  CHECK(trials(library.all).size() == 1);
  CHECK(best(library.all).empty());
}

TEST_CASE("a stop token ends the wait for a locked database") {
  Library library;
  const db::Connection other = db::open_or_create(library.options.database);
  other.execute("BEGIN EXCLUSIVE");
  library.listener.stop.request_stop();
  CHECK_THROWS_AS(tune(library.options, library.listener, library.listener.stop.get_token()),
                  Stopped);
}

TEST_CASE("a path that is no database is the caller's mistake") {
  Library library;
  for (const std::string& path : std::vector<std::string>{library.options.target, ""}) {
    library.options.database = library.all.database = path;
    CHECK_THROWS_AS(tune(library.options, library.listener), InputError);
    CHECK_THROWS_AS(best(library.all), InputError);
  }
}

TEST_CASE("the library throws for a wrong setting or a missing program, and makes no database") {
  Library library;
  library.options.settings["budgt"] = "1s";
  CHECK_THROWS_WITH_AS(tune(library.options, library.listener),
                       doctest::Contains("did you mean 'budget'"), InputError);
  library.options.settings.clear();
  library.options.program = library.path("absent");
  CHECK_THROWS_WITH(tune(library.options, library.listener), doctest::Contains("absent"));
  CHECK(!std::filesystem::exists(library.options.database));
}

}  // namespace
}  // namespace tilesmith::test
