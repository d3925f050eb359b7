// What may not reach a header, though each kernel in it once passed its own checks.
#include "db/schema.hpp"
#include "tests/common/long.hpp"
#include "tests/common/toolchain.hpp"
#include "tests/common/twice.hpp"
#include "tuner/measure/device_session.hpp"

namespace tilesmith::test {
namespace {

constexpr const char* export_header = "tilesmith export twice -o twice.hpp";

// Exits with 0 if the header doubles n elements.
constexpr const char* caller = R"(
#include <vector>
#include HEADER
extern "C" int doubles(long n) {
  std::vector<float> x(n, 3), y(n);
  const auto status = tilesmith::twice::run({n}, x.data(), y.data(), nullptr, 0);
  return status == tilesmith::twice::Status::ok && y == std::vector<float>(n, 6) ? 0 : 1;
})";

TEST_CASE("a family's requirement on a size is a guard") {
  const Twice twice;
  twice.edit("plain.yaml", "general: {threads: 1}", "requires: n <= 256");
  twice.tune("n=64 threads=2");
  CHECK(query(twice, "tilesmith best twice n=128").only().at("match") == "nearest");
  CHECK(twice.run("tilesmith best twice n=1024").status == 1);
  CHECK_CONTAINS(succeed(twice, export_header).err, "no general variant");
}

TEST_CASE("a general variant is checked on the problem too") {
  const Twice twice;
  twice.plant("if (blockDim.x == 1 && i >= 32) return;");
  CHECK_CONTAINS(succeed(twice, Twice::tune_command("n=64 threads=2")).err, "general variant");
  CHECK(twice.trials("general").only().at("outcome") == "wrong_result");
  CHECK(twice.run("tilesmith best twice n=63").status == 1);
}

TEST_CASE("a winner is checked where it would stand in for a problem that has none") {
  const Twice twice;
  SUBCASE("wrong") { twice.plant("if (n == 128) return;"); }
  SUBCASE("stalling") { twice.plant("if (n == 128 && i == 0) sleep(10);"); }
  twice.edit("plain.yaml", "general: {threads: 1}", "");
  twice.tune("n=64 threads=2");
  CHECK(twice.run(Twice::tune_command("n=128 threads=4")).status == 1);
  CHECK(twice.trials("stand_in").only().at("threads") == "2");
  CHECK(twice.run("tilesmith best twice n=128").status == 1);
  succeed(twice, export_header);
}

TEST_CASE("an operation with no awkward calls gets some") {
  const Twice twice;
  twice.edit("twice.yaml", "awkward_calls:\n  - {n: 7}\n", "");
  twice.plant("if (n != 64) return;");
  CHECK_CONTAINS(twice.run(Twice::tune_command("n=64 threads=2")).err, "inputs at n=66");
}

TEST_CASE("two operations of one name do not share a header") {
  const Twice twice;
  twice.tune("n=64 threads=2");
  succeed(twice,
          "mkdir other && cp *.yaml *.cu other && sed -i 's/2]}}/3]}}/' other/twice.yaml && "
          "tilesmith tune --device host other/twice.yaml n=128 threads=2");
  const Result refusal = twice.run(export_header);
  CHECK(refusal.status == 1);
  CHECK_CONTAINS(refusal.err, "another operation file");
  const std::string header = succeed(twice, "tilesmith export twice.yaml --skip-stale").out;
  CHECK_CONTAINS(header, "n=64");
  CHECK(header.find("n=128") == std::string::npos);
}

TEST_CASE("an edit is noticed after its folder has moved") {
  const Twice twice;
  twice.tune("n=64 threads=2");
  succeed(twice, "mkdir new && mv *.yaml *.cu new && tilesmith export new/twice.yaml");
  twice.edit("new/plain.cu", "X[i] + X[i]", "2 * X[i]");
  CHECK(twice.run("tilesmith export new/twice.yaml").status == 1);
}

// `change` is a shell command or, for the database, SQL.
void nothing_outlives(const std::string& change, const std::string& operation = "twice.yaml") {
  INFO(change);
  const Twice twice;
  twice.write("plain.cu", "#include \"factor.cuh\"\n" + twice.read("plain.cu"));
  twice.write("headers/factor.cuh", "");
  twice.write("more.yaml", "derived: {unused: 1}");
  twice.edit("plain.yaml", "general: {threads: 1}", "include: more.yaml\ninclude_paths: headers");
  twice.tune("n=64 threads=8");
  if (change.starts_with("UPDATE")) {
    db::open_existing(twice.path("tilesmith.db")).execute(change);
  } else {
    succeed(twice, change);
  }
  const std::string problem = " --device host " + operation + " n=64";
  // A winner of another timing mode still runs, though its times no longer count.
  const bool still_runs = change.find("timing") != std::string::npos;
  CHECK(twice.run("tilesmith bench" + problem).status == (still_runs ? 0 : 1));
  succeed(twice, "tilesmith tune" + problem + " threads=4");
  CHECK(twice.trials("final").where("threads", "8").size() == 1);
  succeed(twice, "tilesmith tune" + problem + " threads=8");
  CHECK(twice.trials("search").where("threads", "8").size() == 2);
}

TEST_CASE("a result is stale once other files are used, though its own are unchanged") {
  nothing_outlives("echo >factor.cuh");
  nothing_outlives("mkdir copy && cp -r *.yaml *.cu headers copy && echo >>copy/plain.cu",
                   "copy/twice.yaml");
}

LONG_TEST_CASE("a result is stale once anything that it depends on changes") {
  nothing_outlives("echo >headers/factor.cuh");
  nothing_outlives("sed -i 's/n % threads == 0/0 == n % threads/' plain.yaml");
  nothing_outlives("sed -i s/1/2/ more.yaml");
  nothing_outlives("echo >>reference.cu");
  nothing_outlives("sed -i 's/1, 2/1, 3/' twice.yaml");
  nothing_outlives("UPDATE devices SET architecture = 'sm_80'");
  nothing_outlives("UPDATE runs SET timing = 'warm'");
}

TEST_CASE("results on the host are recorded under the flags in CXX") {
  const Twice twice;
  const std::string tune = " tilesmith tune twice.yaml n=8 threads=2 --device host";
  succeed(twice, "CXX='c++ -O1'" + tune + " && CXX=c++" + tune);
  CHECK(twice.trials("search").size() == 2);
}

TEST_CASE("results of nvcc are recorded under its release" *
          doctest::skip(!toolchain::cuda_has("bin/nvcc"))) {
  const Twice twice;
  const auto recorded = [&](const char* backend, const std::string& version) {
    return compiler_of(load_operation(twice.path("twice.yaml")), backend, version);
  };
  CHECK(recorded("cuda", "nvrtc 1.2.3") == "nvrtc 1.2.3");
  twice.write("plain.yaml", twice.read("plain.yaml") + "compiler: nvcc\n");
  CHECK(recorded("host", "c++ 12") == "c++ 12");
  const std::string release =
      succeed(twice, toolchain::nvcc() + "--version | sed -n 's/.*, V//p' | tr -d '\\n'").out;
  CHECK(recorded("cuda", "nvrtc 1.2.3") == "nvrtc 1.2.3 and nvcc " + release);
  CHECK(recorded("cuda", "nvrtc " + release) == "nvrtc " + release);
  setenv("NVCC_APPEND_FLAGS", "--use_fast_math", 1);
  CHECK(recorded("cuda", "nvrtc " + release).ends_with(release + " --use_fast_math"));
  unsetenv("NVCC_APPEND_FLAGS");
}

TEST_CASE("tuning again after adding an attribute replaces the old winner") {
  const Twice twice;
  twice.tune("n=64 threads=2");
  twice.edit("twice.yaml", "attributes:", "attributes:\n  mode: [x, y]");
  twice.tune("n=64 threads=4");
  CHECK(query(twice, "tilesmith best").only().at("threads") == "4");
  succeed(twice, export_header);
}

TEST_CASE("a timeout is tried again under a longer one") {
  const Twice twice;
  twice.plant(R"(if (n == 64 && access("stall", F_OK) == 0) pause();)");
  twice.write("stall", "");
  CHECK(twice.run(Twice::tune_command("n=64 threads=2 --timeout 10ms")).status == 1);
  succeed(twice, "rm stall");
  CHECK(twice.tune("n=64 threads=2 --timeout 10m").at("threads") == "2");
}

TEST_CASE("export does not write over a database or a manifest") {
  const Twice twice;
  twice.tune("n=64 threads=2");
  succeed(twice, "cp tilesmith.db other.db");
  for (const std::string name : {"other.db", "plain.yaml"}) {
    const std::string before = twice.read(name);
    CHECK(twice.run("tilesmith export twice -o " + name).status == 2);
    CHECK(twice.read(name) == before);
  }
}

TEST_CASE("two exports share a process, and a header serves calls at exit") {
  const Twice twice;
  twice.edit("plain.yaml", "general: {threads: 1}", "");
  twice.tune("n=64 threads=8");
  succeed(twice, "tilesmith export twice -o a.hpp");
  twice.tune("n=6 threads=2 --db b.db");
  succeed(twice, "tilesmith export twice -o b.hpp --db b.db");
  twice.write("caller.cpp", caller);
  twice.write("main.cpp", R"(
#include <dlfcn.h>
#include <unistd.h>
int call(const char* library, long n) {
  return reinterpret_cast<int (*)(long)>(dlsym(dlopen(library, RTLD_NOW), "doubles"))(n);
}
struct Last {
  ~Last() { if (call("./a.so", 64) != 0) _exit(3); }
} last;
int main() { return call("./a.so", 64) + call("./b.so", 6); })");
  succeed(
      twice,
      R"(for x in a b; do c++ -std=c++17 -shared -fPIC -DHEADER=\"$x.hpp\" caller.cpp -o $x.so & )"
      "done; wait; c++ main.cpp -ldl && MALLOC_PERTURB_=165 ./a.out");
}

TEST_CASE("a terminal gets one line of progress that is redrawn") {
  const Twice twice;
  twice.plant("if (i == 0) usleep(20000);");
  const std::string tune = Twice::tune_command("n=64 --budget 1m");
  const std::string screen = succeed(twice, "script -qec " + shell_quoted(tune) + " /dev/null").out;
  CHECK_CONTAINS(screen, "\r\x1b[J[1/1] n=64");
  CHECK_CONTAINS(screen, " left");
  CHECK(succeed(twice, tune).err.find('\r') == std::string::npos);
}

}  // namespace
}  // namespace tilesmith::test
