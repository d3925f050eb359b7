#include "tuner/compile/pool.hpp"

#include "support/files.hpp"
#include "tests/common/twice.hpp"
#include "tests/generator/workbench.hpp"
#include "tuner/backend/cuda/cuda.hpp"
#include "tuner/compile/build.hpp"

namespace tilesmith::test {
namespace {

TEST_CASE("the cache returns what was stored, and nothing that is damaged") {
  const Sandbox sandbox;
  CompileCache cache(sandbox.path("cache"));
  const std::string image("\0\xFF binary", 9);
  CHECK(!cache.find("abcd"));
  cache.store("abcd", {image, "log", {32, 0, std::nullopt}});
  const Compilation found = cache.find("abcd").value();
  CHECK(found.image == image);
  CHECK(found.resources.registers == 32);
  CHECK(!found.resources.shared_bytes);
  CHECK(!cache.find("abce"));

  const std::string entry = sandbox.read("cache/ab/abcd");
  sandbox.write("cache/ab/abce", entry);
  CHECK(!cache.find("abce"));
  std::string flipped = entry;
  flipped[flipped.find("binary")] = 'B';
  const std::string other_format = content_hash("other") + "other";
  for (const std::string& damaged :
       {std::string(), entry.substr(0, entry.size() - 1), flipped, other_format}) {
    sandbox.write("cache/ab/abcd", damaged);
    CHECK(!cache.find("abcd"));
  }
}

TEST_CASE("a cache that cannot be written is no error") {
  const Sandbox sandbox;
  CompileCache cache(sandbox.write("a file", ""));
  cache.store("abcd", {"image", "", {}});
  CHECK(!cache.find("abcd"));
}

TEST_CASE("a cache over its limit loses what was used longest ago, and no other file") {
  const Sandbox sandbox;
  CompileCache cache(sandbox.path("cache"), 55'000);
  const auto key = [](int number) { return content_hash(std::to_string(number)); };
  const auto add = [&](int number) {
    cache.store(key(number), {std::string(10'000, 'x')});
    cache.trim();
  };
  const std::string draft = "cache/" + key(9).substr(0, 2) + "/" + key(9) + ".0123abcd.tmp";
  const std::vector<std::string> others{"cache/notes", "cache/ab/about", "cache/t1/" + key(9)};
  for (int number = 0; number < 3; ++number) add(number);
  for (const std::string& name : others) sandbox.write(name, std::string(60'000, 'x'));
  const std::string old_array = "cache/t1/" + key(7) + ".npy";
  const std::string array_in_use = "cache/t1/" + key(8) + ".npy";
  for (const std::string& name : {draft, old_array}) sandbox.write(name, "part");
  succeed(sandbox, "find cache -type f -exec touch -d yesterday {} + && touch -d 2001-01-01 " +
                       draft + " " + old_array);
  sandbox.write(array_in_use, std::string(60'000, 'x'));
  CHECK(cache.find(key(0)));
  for (int number = 3; number < 6; ++number) add(number);

  for (int number = 0; number < 6; ++number) {
    CHECK_MESSAGE(cache.contains(key(number)) == (number != 1 && number != 2), number);
  }
  CHECK(!std::filesystem::exists(sandbox.path(draft)));
  CHECK(!std::filesystem::exists(sandbox.path(old_array)));
  CHECK(std::filesystem::exists(sandbox.path(array_in_use)));
  for (const std::string& name : others) CHECK(std::filesystem::exists(sandbox.path(name)));
}

TEST_CASE("a source is compiled again only when something that decides its binary changes") {
  const Twice twice;
  twice.write("version", "one");
  twice.write("cxx", R"(case "$*" in *--version) cat version;; *) echo >>runs; c++ "$@";; esac)");
  twice.write("extra.cuh", "// one\n");
  twice.write("plain.cu", "#include \"extra.cuh\"\n" + twice.read("plain.cu"));
  const auto compilations = [&](const std::string& problem, const std::string& flags = "") {
    twice.write("runs", "");
    succeed(twice, "TILESMITH_CACHE=cache CXX='sh cxx" + flags +
                       "' tilesmith compile twice.yaml --arch host " + problem);
    return twice.read("runs").size();
  };
  CHECK(compilations("n=8") == 1);  // Its four variants differ only in their launch.
  CHECK(compilations("n=64") == 0);
  CHECK(compilations("n=8 dtype=f64") == 1);
  CHECK(compilations("n=8", " -DFLAG") == 1);
  twice.write("extra.cuh", "// two\n");
  CHECK(compilations("n=8") == 1);
  twice.write("version", "two");
  CHECK(compilations("n=8") == 1);
  succeed(twice, "truncate -s 100 cache/*/*");
  CHECK(compilations("n=8") == 1);
  CHECK(compilations("n=8") == 0);
  succeed(twice,
          "TILESMITH_CACHE=cache TILESMITH_CACHE_LIMIT=1kB tilesmith compile twice.yaml n=8 --arch "
          "sm_80");
  CHECK(succeed(twice, "find cache -type f").out.empty());
}

TEST_CASE("a compiling process that is killed once costs no variant") {
  const Twice twice;
  twice.write("killer.sh", R"(
worker=$PPID
grep -q compile-worker /proc/$worker/cmdline || worker=$(cut -d' ' -f4 /proc/$worker/stat)
grep -q compile-worker /proc/$worker/cmdline && mkdir killed 2>/dev/null && kill -KILL $worker
exec c++ "$@")");
  const Records compiled = query(twice,
                                 "TILESMITH_CACHE=cache CXX='sh killer.sh' "
                                 "tilesmith compile twice.yaml n=8 --arch host --trials 1");
  CHECK(compiled.only().at("outcome") == "ok");
  succeed(twice, "test -d killed");
}

TEST_CASE("each architecture gets its own binary") {
  const Twice twice;
  succeed(twice, "tilesmith compile twice.yaml n=8 --arch sm_80 -o a.cubin");
  succeed(twice, "tilesmith compile twice.yaml n=8 --arch sm_90a -o b.cubin");
  CHECK(twice.read("a.cubin").starts_with("\177ELF"));
  CHECK(content_hash(twice.read("a.cubin")) != content_hash(twice.read("b.cubin")));
}

TEST_CASE("a launch that cannot fit is found from its own kernel's report") {
  const std::string log = make_nvrtc_compiler()
                              ->compile({R"(
extern "C" __global__ void lean(float* x) { *x = 1; }
extern "C" __global__ void staged(float* x) {
  __shared__ float tile[1024];
  tile[threadIdx.x] = *x;
  __syncthreads();
  *x = tile[blockIdx.x];
})"},
                                        "sm_90a")
                              .log;
  Workbench bench;
  const auto exceeded_limit = [&](const std::string& report, const std::string& launch) {
    bench.load("steps: {grid: 1, launch: " + launch + "}\n");
    return exceeded_launch_limit(bench.first_variant("n=8").plan, report, bench.context("n=8"));
  };
  CHECK(exceeded_limit(log, "lean, block: 1024, shared_bytes: 227 * 1024").empty());
  CHECK(exceeded_limit(log, "staged, block: 1024, shared_bytes: 223 * 1024").empty());
  CHECK_CONTAINS(exceeded_limit(log, "staged, block: 32, shared_bytes: 223 * 1024 + 1"),
                 "4096 static");

  const std::string hungry =
      "Compiling entry function 'big' for 'sm_90a'\nUsed 161 registers\n" + log;
  CHECK(exceeded_limit(hungry, "big, block: [32, 12]").empty());
  CHECK_CONTAINS(exceeded_limit(hungry, "big, block: 385"), "161 registers");
  CHECK(exceeded_limit(hungry, "lean, block: 1024").empty());
}

TEST_CASE("a failure's reason starts at the first error") {
  CHECK(failure_reason({"", "a.cu: warning\na.cu:3: error: x\nmore", {}}) ==
        "a.cu:3: error: x\nmore");
  CHECK(failure_reason({"", "killed", {}}) == "killed");
}

}  // namespace
}  // namespace tilesmith::test
