#include <doctest/doctest.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tests/common/twice.hpp"
#include "tuner/search/strategy.hpp"

namespace tilesmith::test {
namespace {

nlohmann::json replayed(const Sandbox& sandbox, const std::string& arguments) {
  const Result result = sandbox.run("tilesmith replay --format json " + arguments);
  REQUIRE_MESSAGE(result.status == 0, result.err);
  return nlohmann::json::parse(result.out);
}

// 900 points whose optimum, `scale` ms, is at x=20 y=7. The columns may be either way round.
std::string bowl(double scale, bool swapped) {
  std::string text = swapped ? "Y,X,time_ms\n" : "x,y,time_ms\n";
  for (int first = 1; first <= 30; ++first) {
    for (int second = 1; second <= 30; ++second) {
      const int x = (swapped ? second : first) - 20;
      const int y = (swapped ? first : second) - 7;
      text += fmt::format("{},{},{}\n", first, second, scale * (1 + 0.01 * (x * x + y * y)));
    }
  }
  return text;
}

TEST_CASE("replay prints one object, and stops when the space is used up") {
  const Sandbox sandbox;
  sandbox.write("space.csv", "tile,scheme,time_ms\n8,shared,\n16,shared,2.5\n16,global,1.25\n");
  for (const std::string& name : strategy_names()) {
    const auto result = replayed(sandbox, "space.csv --trials 10 --strategy " + name);
    CHECK(result["strategy"] == name);
    CHECK(result["trials"] == 3);
    CHECK(result["best_ms"] == 1.25);
    CHECK(result["optimum_ms"] == 1.25);
  }
  CHECK(replayed(sandbox, "space.csv --trials 2 --strategy exhaustive")["score"] == 0.5);
  CHECK(replayed(sandbox, "space.csv --trials 1 --strategy exhaustive")["best_ms"].is_null());
}

TEST_CASE("replay carries a history over by the parameters' names") {
  const Sandbox sandbox;
  sandbox.write("here.csv", bowl(1, false));
  sandbox.write("there.csv", bowl(3, true));
  CHECK(replayed(sandbox, "here.csv --trials 1")["best_ms"] > 1);
  CHECK(replayed(sandbox, "here.csv --trials 1 --from there.csv")["best_ms"] == 1);
}

TEST_CASE("replay reports the recorded time of what seemed fastest under noise") {
  const Sandbox sandbox;
  sandbox.write("space.csv", bowl(1, false));
  const std::string arguments = "space.csv --trials 900 --strategy exhaustive --noise 50";
  const double best_ms = replayed(sandbox, arguments)["best_ms"];
  CHECK(best_ms > 1);
  CHECK(replayed(sandbox, arguments)["best_ms"] == best_ms);
}

TEST_CASE("replay reads a file as a spreadsheet saves it") {
  const Sandbox sandbox;
  sandbox.write("space.csv", "\xEF\xBB\xBFTime_ms, \"tile\"\r\n\r\n\"2.0\", 8\r\n1e0,16\r\n,\r\n");
  const auto result = replayed(sandbox, "space.csv");
  CHECK(result["variants"] == 2);
  CHECK(result["best_ms"] == 1);
}

TEST_CASE("replay reads T4 in its own unit, and Kernel Tuner's cache even if it is not closed") {
  const Sandbox sandbox;
  sandbox.write("t4.json", R"({"metadata": {"timeunit": "microseconds"}, "results": [
      {"configuration": {"x": "1"}, "invalidity": "correct", "times": {"runtimes": [400, 600]}},
      {"configuration": {"x": "2"}, "invalidity": "correctness", "times": {"runtimes": [1]}},
      {"configuration": {"x": "3"}, "invalidity": "constraints", "times": {}},
      {"configuration": {"x": "4"}, "invalidity": "correct", "times": {"runtimes": [2]},
       "measurements": [{"name": "time", "value": 750, "unit": ""}]},
      {"configuration": {"x": "6"}, "invalidity": "correct", "times": {"runtimes": [2]},
       "measurements": [{"name": "TotalDuration", "value": 2, "unit": "Seconds"}]}]})");
  sandbox.write("cache.json", R"({"tune_params_keys": ["x"], "cache": {
      "4": {"x": 4, "time": "3.5"}, "2": {"x": 2, "time": "RuntimeFailedConfig"},
      "5": {"x": 5, "time": 0.1, "__error__": "ErrorConfig"}, "1": {"x": 1, "time": 4},
  )");
  const auto t4 = replayed(sandbox, "t4.json");
  CHECK(t4["variants"] == 4);
  CHECK(t4["optimum_ms"] == 0.5);
  const auto cache = replayed(sandbox, "cache.json");
  CHECK(cache["variants"] == 4);
  CHECK(cache["optimum_ms"] == 3.5);
  CHECK(replayed(sandbox, "t4.json --trials 1 --from cache.json")["best_ms"] == 0.75);
  CHECK(replayed(sandbox, "cache.json --trials 1 --from t4.json")["best_ms"] == 4);
}

TEST_CASE("replay reads what `trials` prints, with each variant's last result") {
  const Twice twice;
  twice.plant("if (blockDim.x == 4) return;");
  twice.tune("n=16 --strategy exhaustive");
  std::map<std::string, double> last;
  for (const Record& trial : query(twice, "tilesmith trials twice").where("outcome", "ok")) {
    if (!trial.at("ms").empty()) last[trial.at("parameters")] = std::stod(trial.at("ms"));
  }
  double least = HUGE_VAL;
  for (const auto& each : last) least = std::min(least, each.second);
  for (const std::string form : {"t4", "csv", "csv --columns threads,ms"}) {
    succeed(twice, "tilesmith trials twice --format " + form + " > recorded");
    const auto result = replayed(twice, "recorded");
    CHECK(result["variants"] == 4);
    CHECK(result["optimum_ms"].get<double>() / least == doctest::Approx(1));
  }
  twice.tune("n=8 threads=2");
  for (const std::string form : {"t4", "csv"}) {
    CHECK_CONTAINS(
        twice.run("tilesmith trials twice --format " + form + " | tilesmith replay /dev/stdin").err,
        "more than one problem");
  }
}

TEST_CASE("replay keeps families apart") {
  const Sandbox sandbox;
  sandbox.write("here.csv", "family,x,y,ms\na,1,,3\nb,1,,2\nc,1,5,1\nb,2,,4\n");
  sandbox.write("there.csv", "family,x,ms\na,1,9\nb,1,7\n");
  CHECK(replayed(sandbox, "here.csv")["variants"] == 4);
  CHECK(replayed(sandbox, "here.csv")["best_ms"] == 1);
  CHECK(replayed(sandbox, "here.csv --trials 1 --from there.csv")["best_ms"] == 2);
}

TEST_CASE("replay names the file, line and cause of bad input") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "bad.csv:1: the file is empty"},
      {"x;time_ms\n1;2\n", "bad.csv:1: expected a header of parameters and time_ms"},
      {"x,X,time_ms\n", "bad.csv:1: two columns are named 'x'"},
      {",x,time_ms\n", "bad.csv:1: column 1 has no name"},
      {"x,time_ms\n1,\n", "bad.csv:1: no row below the header has a time"},
      {"x,time_ms\n1,2\n\n2\n", "bad.csv:4: expected 2 cells as in the header, found 1"},
      {"x,time_ms\n1,fast\n", "bad.csv:2: time_ms must be a positive number"},
      {"x,time_ms\n1,0\n", "bad.csv:2: time_ms must be a positive number"},
      {"x,time_ms\n1,nan\n", "bad.csv:2: time_ms must be a positive number"},
      {"x,time_ms\r1,2\n", "bad.csv:1: the line has a CR inside it"},
      {"x,time_ms\n,2\n", "bad.csv:2: x has no value"},
      {"x,time_ms\n\"1,2\n", "bad.csv:2: a quote is not closed"},
      {"x,time_ms\n1,2\n1.0,3\n", "bad.csv:3: repeats the variant of line 2"},
      {"{\"results\": [", "bad.csv: invalid T4 or Kernel Tuner cache: parse error at line 1"},
      {"{\"results\": [{}]}", "bad.csv: invalid T4 or Kernel Tuner cache: key 'invalidity'"},
      {R"({"results": [{"configuration": {}, "invalidity": "correct", "objectives": ["score"]}]})",
       "bad.csv: the results have no time, only [\"score\"]"},
      {"{}", "bad.csv: expected T4"},
      {"y,time_ms\n1,2\n", "bad.csv:1: expected the parameters of good.csv: x"}};
  const Sandbox sandbox;
  sandbox.write("good.csv", "x,time_ms\n1,2\n");
  for (const auto& [contents, message] : cases) {
    sandbox.write("bad.csv", contents);
    const Result result = sandbox.run("tilesmith replay good.csv --from bad.csv");
    CHECK(result.status == 2);
    CHECK(result.out.empty());
    CHECK_MESSAGE(result.err.starts_with("tilesmith: " + message), result.err);
  }
  for (const std::string arguments :
       {"missing.csv", "good.csv --trials 0", "good.csv --noise nan", "good.csv --strategy best"}) {
    CHECK(sandbox.run("tilesmith replay " + arguments).status == 2);
  }
}

}  // namespace
}  // namespace tilesmith::test
