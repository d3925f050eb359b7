#include "tuner/cli/table.hpp"

#include <cmath>

#include "tests/common/program.hpp"

namespace tilesmith::test {
namespace {

std::vector<Row> sample_rows() {
  return {Row().show("name", "a").show("ms", 0.00123456).show("note", "").details("tile=64 ms=1"),
          Row().show("name", "longer").show("ms", 12345.5).show("note", std::nullopt)};
}

TEST_CASE("a table aligns, rounds, and leaves out details and empty columns") {
  CHECK(render(sample_rows(), Format::table) ==
        "name          ms\n"
        "a       0.001235\n"
        "longer     12346\n");
  CHECK(render({}, Format::table).empty());
  CHECK(render({Row().show("x", std::nan(""))}, Format::table) == "  x\nnan\n");
}

TEST_CASE("a table shows the first line of a text, and no control character") {
  CHECK(render({Row().show("reason", "red \x1b[31m\nmore")}, Format::table) ==
        "reason\nred \\x1b[31m\n");
}

TEST_CASE("JSON keeps types, details and every digit") {
  std::string json = render(sample_rows(), Format::json);
  std::erase_if(json, [](char c) { return c == ' ' || c == '\n'; });
  CHECK(json == R"([{"name":"a","ms":0.00123456,"note":"","tile":64},)"
                R"({"name":"longer","ms":12345.5,"note":null}])");
  CHECK(render({}, Format::json) == "[]\n");
  CHECK_CONTAINS(render({Row().show("log", "\xFF")}, Format::json), "\uFFFD");
}

TEST_CASE("CSV quotes what it must, and starts no formula") {
  CHECK(render(sample_rows(), Format::csv) ==
        "name,ms,note,tile\na,0.00123456,,64\nlonger,12345.5,,\n");
  CHECK(render({Row().show("a", "x, \"y\"\nz").show("b", "=1+1").show("c", Integer{-2})},
               Format::csv) == "a,b,c\n\"x, \"\"y\"\"\nz\",'=1+1,-2\n");
}

}  // namespace
}  // namespace tilesmith::test
