#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

// One line with `message`, exit status 2, and every file as it was.
void check_refused(const Sandbox& sandbox, const std::string& arguments, const std::string& message,
                   bool one_line = true) {
  INFO(arguments);
  const std::string before = sandbox.run("cksum *").out;
  const Result result = sandbox.run("tilesmith " + arguments);
  CHECK(result.status == 2);
  CHECK(result.out.empty());
  CHECK(result.err.starts_with("tilesmith: "));
  CHECK_CONTAINS(result.err, message);
  if (one_line) CHECK(result.err.find('\n') == result.err.size() - 1);
  CHECK(sandbox.run("cksum *").out == before);
}

using Cases = std::vector<std::pair<std::string, std::string>>;

TEST_CASE("a bad campaign file gets its line and the cause") {
  const Sandbox sandbox;
  const std::string head = "operation: gemm\nproblems:\n";
  const std::string good = head + "  - {m: 8, n: 8, k: 8}\n";
  const std::string hundred = "[" + sandbox.run("seq -s, 101 | tr -d '\\n'").out + "]";
  for (const auto& [text, message] :
       Cases{{good + "budgt: 1s", "c.yaml:4: unknown key 'budgt'; did you mean 'budget'?"},
             {good + "budget: soon", "c.yaml:4: expected a duration"},
             {good + "timing: wram", "c.yaml:4: unknown timing 'wram'; did you mean 'warm'?"},
             {good + "families: [portible]", "c.yaml:4: unknown family 'portible'; did you mean"},
             {good + "families: [absent.yaml]", "c.yaml:4: cannot read absent.yaml"},
             {good + "trials: 1\ntrials: 2", "c.yaml:5: "},
             {good + "  - {m: 8, n: 8}", "c.yaml:4: 'k' is missing"},
             {good + "  - {m: 8, n: 8, k: 0}", "c.yaml:4: k must be at least 1"},
             {good + "  - {m: 8, n: 8, k: 1.5}", "c.yaml:4: k must be an integer"},
             {good + "  - {m: 8, n: 8, k: []}", "c.yaml:4: the list is empty"},
             {good + "  - {m: 8, n: 8, k: 8, dtype: fp16}", "c.yaml:4: unknown value of dtype"},
             {good + "  - {m: 8, n: 8, k: 8, ldc: 7}", "c.yaml:4: gemm requires ldc >= n"},
             {good + "  - {m: 2 ** 40, n: 8, k: 2 ** 40}", "c.yaml:4: A would be larger"},
             {head + "  - {m: " + hundred + ", n: " + hundred + "}",
              "c.yaml:3: the campaign has more"},
             {"operation: gem\nproblems: []", "c.yaml:1: unknown operation 'gem'; did you mean"},
             {"operation: gemm\nproblems: []", "c.yaml:2: there are no problems"},
             {head + "  - {m: 8", "c.yaml:"},
             {"", "c.yaml"}}) {
    sandbox.write("c.yaml", text);
    check_refused(sandbox, "tune c.yaml", message);
  }
}

// Each # becomes the number of its repetition, and each @ the number before.
std::string repeated(const std::string& pattern, int count) {
  std::string text;
  for (int number = 1; number <= count; ++number) {
    for (const char c : pattern) {
      c == '#' || c == '@' ? text += std::to_string(number - (c == '@' ? 1 : 0)) : text += c;
    }
  }
  return text;
}

const std::string little_memory = "ulimit -v 100000; ";

TEST_CASE("input past a limit is refused in little memory") {
  const Twice twice;
  const auto check = [&](const std::string& arguments, const std::string& message) {
    const Result result = twice.run(little_memory + "tilesmith " + arguments);
    CHECK_MESSAGE(result.status == 2, message);
    CHECK_CONTAINS(result.err.substr(0, 500), message);
  };
  const std::string head = "operation: twice.yaml\nproblems:\n";
  const std::string hundred = "[" + repeated("#,", 100) + "]";
  for (const auto& [text, message] :
       Cases{{repeated("[", 1 << 20), "c.yaml: the file has more than 200000 values"},
             {repeated("- 1\n", 250'000), "c.yaml:200000: the file has more than 200000 values"},
             {repeated("- ", 33), "c.yaml:1: the file is nested more than 32 deep"},
             {"- &a0 x\n" + repeated("- &a# [*a@]\n", 40), "expanded, the file is nested more"},
             {"- &a0 x\n" + repeated("- &a# [*a@, *a@]\n", 25), "expanded, the file has more than"},
             {"a: &a " + repeated("x", 500'000) + "\nb: [" + repeated("*a,", 9999) + "]",
              "c.yaml:2: with its aliases expanded, the file is larger than 1 MiB"},
             {"{operation: gemm},\n", "c.yaml:1: invalid YAML: a comma outside"},
             {head + repeated("- {n: #}\n", 10'001), "c.yaml:10003: the campaign has more"},
             {head + "- {a: " + hundred + ", b: " + hundred + repeated(", c#: 1", 500) + "}",
              "unknown twice field 'a'"}}) {
    twice.write("c.yaml", text);
    check("tune c.yaml", message);
  }

  const std::string family = "family: plain\ntemplate: plain.cu\n";
  for (const auto& [text, message] : Cases{
           {"parameters:\n" + repeated("  p#: [1, 2]\n", 65), "plain.yaml:68: the family has more"},
           {"parameters: {p: [" + repeated("#,", 4097) + "]}", "more than 4096 values"},
           {"guards: " + repeated("n+", 500'000) + "n", "the expression is too long"},
           {"derived:\n  d0: n\n" + repeated("  d#: d@ + d@\n", 40), "the expression is too large"},
           {"derived:\n  d0: n\n" + repeated("  d#: " + repeated("not ", 1500) + "d@\n", 12),
            "the expression is nested too deeply"}}) {
    twice.write("plain.yaml", family + text);
    check("tune twice.yaml n=8", message);
  }

  check("tune /dev/zero", "/dev/zero: the file is larger than 1 MiB");
  succeed(twice, "truncate -s 1G huge.csv");
  check("replay huge.csv", "huge.csv: the file is larger than 256 MiB");
  twice.write("wide.csv", "x,time_ms\n" + repeated("#,1\n", 65'537));
  check("replay wide.csv", "wide.csv:65538: x has more than 65536 values");
}

TEST_CASE("a header is read no further than its limit") {
  const Twice twice;
  twice.write("plain.cu", "#include \"endless.cuh\"\n");
  const Result result = twice.run(
      "mkfifo endless.cuh; timeout 30 sh -c 'yes >endless.cuh' & ulimit -v 400000; "
      "timeout 30 tilesmith space twice.yaml n=8 --arch host");
  CHECK_CONTAINS(result.err, "endless.cuh: the file is larger than 64 MiB");
}

TEST_CASE("a space of 10^12 variants is counted in little memory, and a long listing is refused") {
  const Twice twice;
  twice.edit("plain.yaml", "general: {threads: 1}", "traits:\n" + repeated("  - p#\n", 38));
  twice.edit("plain.yaml", "parameters:\n", "parameters:\n" + repeated("  p#: [0, 1]\n", 38));
  CHECK(succeed(twice, little_memory + "tilesmith space twice.yaml n=8 --arch host --count").out ==
        "1099511627776\n");
  twice.write("c.yaml", "{operation: twice.yaml, problems: {n: [8, 16]}}");
  check_refused(twice, "space c.yaml --arch host" + repeated(" p#=0", 21),
                "there are more than 1000000 variants to list");
}

TEST_CASE("a bad command line gets the cause") {
  const Twice twice;
  twice.tune("n=1");
  const std::string tune = "tune twice.yaml n=8 ";
  for (const auto& [arguments, message] :
       Cases{{"tun", "unknown command 'tun'; did you mean 'tune'?"},
             {"tune", "is required"},
             {"tune absent.yaml", "cannot read absent.yaml"},
             {"tune plain.cu", "plain.cu: this is a kernel"},
             {tune + "--budgt 1s", "did you mean '--budget'?"},
             {tune + "--budget 1parsec", "--budget: in '1parsec': unknown unit"},
             {tune + "--trials 0", "--trials: expected a whole number"},
             {tune + "--jobs 0", "expected a number from 1"},
             {tune + "--format jsno", "did you mean 'json'?"},
             {tune + "--device cdua:0", "did you mean 'cuda'?"},
             {tune + "thread=2", "did you mean 'threads'?"},
             {tune + "threads=3", "unknown value of threads '3'"},
             {tune + "n=9", "n is given twice"},
             {tune + "9", "expected NAME=VALUE"},
             {tune + "--db plain.cu", "plain.cu"},
             {tune + "--device host --db absent/a.db", "absent/a.db"},
             {"best --db absent.db", "absent.db: no such database"},
             {"best twise", "did you mean 'twice'?"},
             {"trials twice dtype=f33", "did you mean 'f32'?"},
             {"space twice.yaml n=8 --arch sm90a", "unknown architecture 'sm90a'"},
             {"export twice -o tilesmith.db", "would overwrite the database"},
             {"export twice -o a.hpp --namespace 1x", "not a C++ namespace"}}) {
    check_refused(twice, arguments, message);
  }
}

TEST_CASE("a message that cannot be written leaves the exit status as it is") {
  CHECK(Sandbox().run("tilesmith best --db absent.db 2>/dev/full").status == 2);
}

TEST_CASE("a bad manifest or reference is refused before a database is made") {
  const Twice twice;
  SUBCASE("an unknown name") {
    twice.edit("plain.yaml", "block: threads", "block: thread");
    check_refused(twice, "tune twice.yaml n=8", "plain.yaml:10: ");
  }
  SUBCASE("an awkward call that fails only on a later problem") {
    twice.edit("twice.yaml", "{n: 7}", "{n: 8 - n}");
    twice.write("c.yaml", "{operation: twice.yaml, problems: {n: [8, 9]}}");
    check_refused(twice, "tune c.yaml --device host", "twice.yaml:19: ");
  }
  SUBCASE("a launch with an argument too few") {
    twice.edit("plain.yaml", "[X, Y, n]", "[X, Y]");
    check_refused(twice, "compile twice.yaml n=8 --arch sm_80", "twice takes 3");
  }
  SUBCASE("a reference that does not compile") {
    twice.edit("reference.cu", "2.0", "two");
    check_refused(twice, "tune twice.yaml n=8 --device host", "reference.cu:2:", false);
  }
}

}  // namespace
}  // namespace tilesmith::test
