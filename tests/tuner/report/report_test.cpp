// The report, as a real browser shows it.
#include <nlohmann/json.hpp>

#include "db/schema.hpp"
#include "db/store.hpp"
#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

const bool no_browser = !std::filesystem::exists("/usr/bin/chromium");

// Opens the sandbox's report with `steps` run at its end, and returns what they return. They are
// the body of a JavaScript function that may use those of data/visitor.js.
nlohmann::json visit(const Sandbox& sandbox, const std::string& steps,
                     const std::string& flags = "") {
  succeed(sandbox, "tilesmith report && cp " +
                       shell_quoted(source_path("tests/tuner/report/data/visitor.js")) + " .");
  sandbox.write("visit.html", sandbox.read("report.html") + "<script>" +
                                  sandbox.read("visitor.js") + "visit(() => {" + steps +
                                  "});</script>");
  const Result result = succeed(
      sandbox,
      "DBUS_SESSION_BUS_ADDRESS=disabled: DBUS_SYSTEM_BUS_ADDRESS=disabled: timeout 120 chromium "
      "--headless --no-sandbox --disable-gpu --disable-background-networking "
      "--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=profile --enable-logging=stderr " +
          flags + " --dump-dom \"file://$PWD/visit.html\"");
  // Errors in scripts and blocked requests go to the console.
  CHECK_MESSAGE(result.err.find(":CONSOLE") == std::string::npos, result.err);
  const std::size_t start = result.out.find("<output>");
  REQUIRE(start != std::string::npos);
  return nlohmann::json::parse(
      result.out.substr(start + 8, result.out.find("</output>") - start - 8));
}

// Replaces the search of a tuned database with `count` trials of a second each. Trial i has the
// parameters x = i % 4, y = i / 4 % 3 and z = i / 12 % 2, and takes `ms`.
void invent_search(const Sandbox& sandbox, int count, const std::string& ms) {
  db::open_existing(sandbox.path("tilesmith.db"))
      .run_script(
          "DELETE FROM trials WHERE stage = 'search';"
          "WITH RECURSIVE numbers(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM numbers LIMIT " +
          std::to_string(count) +
          ") INSERT INTO trials (run_id, problem_id, source_id, parameters, stage, outcome, "
          "reason, ms, samples, seconds) "
          "SELECT 1, 1, 1, printf('x=%d y=%d z=%d', x, y, z), 'search', 'ok', '', " +
          ms +
          ", '[]', 1 FROM (SELECT i, i % 4 AS x, i / 4 % 3 AS y, i / 12 % 2 AS z FROM numbers)");
}

std::string line(const nlohmann::json& cells) {
  std::string text;
  for (const auto& cell : cells) text += cell.get<std::string>() + "|";
  return text;
}

TEST_SUITE_BEGIN("report");

TEST_CASE("the report's figures are right, and its controls work" * doctest::skip(no_browser)) {
  const Twice twice;
  const Record winner = twice.tune("n=16 threads=8");
  twice.tune("n=32 threads=8");
  twice.tune("n=32 threads=8 --timing warm");
  invent_search(twice, 24, "(8 >> x) * (1 + y / 4.0)");
  const db::Connection database = db::open_existing(twice.path("tilesmith.db"));
  db::add_comparison(database, {"twice", "n=16 dtype=f32", winner.at("device"), 1, "after_writer",
                                "plain threads=8", 2, 5, 3, "the library"});
  // The fastest trial of all, but its variant is wrong at another size.
  database.run_script(
      "UPDATE trials SET ms = 0.5 WHERE parameters = 'x=0 y=0 z=1';"
      "INSERT INTO trials (run_id, problem_id, source_id, parameters, stage, outcome, reason, "
      "samples, seconds) VALUES (1, 2, 1, 'x=0 y=0 z=1', 'final', 'crash', 'at 12', '[]', 0),"
      "(1, 2, 1, 'x=9', 'final', 'crash', 'at 345', '[]', 0)");

  // The warm winner lacks the card's rates.
  database.run_script(
      "UPDATE kernels SET peak_bytes_per_ms = NULL, peak_flops_per_ms = NULL;"
      "UPDATE kernels SET peak_bytes_per_ms = 3e9, peak_flops_per_ms = 6e10 "
      "WHERE trial_id IN (SELECT id FROM trial_log WHERE timing = 'after_writer')");

  const nlohmann::json seen = visit(twice, R"(
    const roof = () => `${all("#roofline .limit").length} ${text("#roofline p")}`;
    const seen = {roof: roof(), speed: cells("speed"), progress: text("#progress p"), heat: cells("heat"),
                  importance: cells("importance"), failures: cells("failures"),
                  roofline: all("#roofline circle").length, light: background()};
    pick("Columns", "x");
    seen.swapped = cells("heat");
    enter("search x=0 y=0");
    seen.filtered = cells("trials");
    press("#trials", "Time");
    seen.reversed = cells("trials");
    all("#speed tbody tr")[1].click();
    seen.clicked = all("#problem select")[0].value;
    all("#setups select")[0].selectedIndex = 1;
    all("#setups select")[0].dispatchEvent(new Event("change"));
    seen.other = text("h1");
    seen.noRoof = roof();
    press("header", "Light or dark");
    return {...seen, dark: background()};)");
  CHECK_CONTAINS(line(seen["speed"][0]), "s|1.50×|2.50×|");
  CHECK_CONTAINS(line(seen["speed"][1]), "s|||");
  CHECK(seen["roofline"] == 2);  // The vendor's point, and the mark on the chosen problem.
  CHECK_CONTAINS(seen["roof"], "1 Winners with dtype=f32. The roof is the card's");
  CHECK_CONTAINS(seen["roof"], "000 GB/s and 60.0 TFLOP/s");
  CHECK_CONTAINS(seen["noRoof"], "0 Winners with dtype=f32. There is no roof");
  CHECK_CONTAINS(seen["progress"], "after 4.00 s");
  CHECK(line(seen["importance"][0]) == "x|95%|0123|");
  CHECK(line(seen["importance"][2]) == "z|0%|01|");
  CHECK(line(seen["heat"][0]) == "0|8.00×|10.0×|12.0×|");
  CHECK(line(seen["swapped"][2]) == "2|12.0×|6.00×|3.00×|1.50×|");
  REQUIRE(seen["failures"].size() == 1);
  CHECK(line(seen["failures"][0]).starts_with("2|crash|plain|at #"));
  REQUIRE(seen["filtered"].size() == 2);
  CHECK_CONTAINS(line(seen["filtered"][0]), "|500 µs|search|ok, refuted|");
  CHECK(seen["reversed"][0] == seen["filtered"][1]);
  CHECK(seen["clicked"] == "n=32");
  CHECK_CONTAINS(seen["other"], "warm inputs");
  CHECK(seen["light"] != seen["dark"]);
}

TEST_CASE("names and logs stay text in the report and in CSV" * doctest::skip(no_browser)) {
  const Twice twice;
  twice.tune("n=16 threads=8");
  const std::string markup = "=1+1</script><!--<script>{data}<img/src=x>\"&amp;";
  const db::Connection database = db::open_existing(twice.path("tilesmith.db"));
  database.execute("UPDATE devices SET name = ?", markup);
  database.execute("UPDATE sources SET family = ?", markup);
  database.execute(
      "UPDATE trials SET outcome = 'compile_error', ms = NULL, reason = ? WHERE id = 1",
      markup + "\n\xFF");
  const nlohmann::json seen = visit(twice, R"(
    return {title: text("h1"), log: text("#failures pre"), family: cells("speed")[0][1],
            elements: all("img, script").length, scheme: getComputedStyle(document.body).colorScheme};)",
                                    "--blink-settings=preferredColorScheme=0");
  CHECK_CONTAINS(seen["title"], markup);
  CHECK_CONTAINS(seen["log"], markup + "\n\uFFFD");
  CHECK(seen["family"] == markup);
  CHECK(seen["elements"] == 3);  // The data, the page's script and the visitor's.
  CHECK(seen["scheme"] == "dark");
  CHECK_CONTAINS(succeed(twice, "tilesmith trials twice --format csv").out, ",\"'=1+1</script>");
}

TEST_CASE("a report of 100,000 trials stays a small document" * doctest::skip(no_browser)) {
  const Twice twice;
  twice.tune("n=16 threads=8");
  invent_search(twice, 100'000, "1e5 - i");
  const nlohmann::json seen = visit(twice, R"(
    enter("search");
    const first = cells("trials")[0];
    press("#trials", "Next");
    return {first, pager: text("#trials p"), elements: all("*").length};)");
  CHECK(seen["first"][0] == "100,002");
  CHECK(seen["pager"] == "101 to 200 of 100,000");
  CHECK(seen["elements"] < 3000);
}

TEST_CASE("report keeps only what is asked for, and overwrites no database") {
  const Twice twice;
  twice.tune("n=16 threads=8");
  twice.tune("n=32 threads=8");
  const std::string page = succeed(twice, "tilesmith report twice n=32 -o -").out;
  CHECK(page.find("n=32 dtype=f32") != std::string::npos);
  CHECK(page.find("n=16 dtype=f32") == std::string::npos);
  twice.write("one.yaml", "operation: twice.yaml\nproblems: {n: 32}\n");
  const std::string of_campaign = succeed(twice, "tilesmith report one.yaml -o -").out;
  CHECK(of_campaign.find("n=32 dtype=f32") != std::string::npos);
  CHECK(of_campaign.find("n=16 dtype=f32") == std::string::npos);
  CHECK(twice.run("tilesmith report --timing warm").status == 1);
  CHECK(!std::filesystem::exists(twice.path("report.html")));
  CHECK(twice.run("tilesmith report -o tilesmith.db").status == 2);
}

TEST_CASE("the report draws the front between time and energy" * doctest::skip(no_browser)) {
  const Twice twice;
  twice.tune("n=16 threads=2");
  CHECK(visit(twice, "return all('#energy')[0].offsetHeight") == 0);
  db::open_existing(twice.path("tilesmith.db"))
      .run_script(
          "UPDATE runs SET objective = 'energy';"
          "UPDATE trials SET ms = 2, joules = 0.3 WHERE stage = 'final'");
  twice.tune("n=16 threads=8");
  db::open_existing(twice.path("tilesmith.db"))
      .run_script(
          "INSERT INTO trials (run_id, problem_id, source_id, parameters, stage, outcome, "
          "reason, samples, seconds, ms, joules) "
          "SELECT 1, 1, 1, column1, 'final', 'ok', '', '[]', 0, column2, column3 FROM ("
          "VALUES ('threads=8', 1, 9), ('threads=8', 1, 0.4), ('threads=4', 3, 0.35))");
  const std::string caption = visit(twice, "return text('#energy p')");
  CHECK_CONTAINS(caption, "takes 300 mJ: plain threads=2");
  CHECK_CONTAINS(caption, "0.75× the energy of the time winner");
  CHECK_CONTAINS(caption, "joins the 2 of 3 metered variants");
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
