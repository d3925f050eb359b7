// A small sample of what tests/fuzz/run tries, with no second build.
#include <cstdio>
#include <filesystem>

#include "generator/space/space.hpp"
#include "support/files.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/generator/expression/random_expression.hpp"
#include "tests/generator/workbench.hpp"

namespace tilesmith::test {
namespace {

// Changes a byte, or drops a few, or puts a piece of `donor` in their place.
std::string mutated(std::string bytes, const std::string& donor, Random& random) {
  for (auto left = 1 + random() % 3; left > 0; --left) {
    const std::size_t at = random() % (bytes.size() + 1);
    const std::size_t dropped = random() % 4;
    const std::size_t from = random() % donor.size();
    const auto byte = static_cast<char>(random());
    const std::string piece = donor.substr(from, random() % 8);
    random() % 3 == 0 ? bytes.replace(at, 1, 1, byte) : bytes.replace(at, dropped, piece);
  }
  return bytes;
}

// The readers warn of every sample that they leave out.
struct Silence {
  std::FILE* usual = std::exchange(stderr, std::fopen("/dev/null", "we"));
  ~Silence() { std::fclose(std::exchange(stderr, usual)); }
};

TEST_CASE_FIXTURE(Silence, "the parsers take or refuse each mutation of their seeds") {
  for (const auto& target : fuzz::targets) {
    std::vector<std::string> seeds;
    const std::string folder = source_path("tests/fuzz/data/" + target.first);
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      seeds.push_back(read_file(file.path()));
      CHECK_MESSAGE(target.second(seeds.back()) > 0, file.path());
    }
    std::ranges::sort(seeds);
    Random random(1);
    std::map<bool, int> inputs;  // By whether they were taken.
    for (int round = 0; round < 2000; ++round) {
      const std::string seed = pick(random, seeds);
      const std::string bytes = mutated(seed, pick(random, seeds), random);
      REQUIRE_NOTHROW_MESSAGE(++inputs[target.second(bytes) > 0], bytes);
    }
    INFO(target.first);
    CHECK(inputs[true] > 50);
    CHECK(inputs[false] > 50);
  }
}

TEST_CASE("a manifest with slips in it is read, or refused with its name") {
  const std::string family = R"(parameters: {tile: &sizes [8, 16], scheme: [a, 'b'], each: *sizes}
derived: {threads: 'max(tile // each, 1)'}
guards:
  - n % tile == 0
scratch: {part: {type: f32, count: n}}
steps:
  - {zero: part, count: n, when: scheme == 'a'}
  - repeat: 2
    index: i
    steps: {launch: copy, grid: [n, 2], block: threads, arguments: [X, {i32: i + 1}]}
)";
  Workbench bench;
  Random random(1);
  int taken = 0;
  for (int round = 0; round < 500; ++round) {
    const std::string text = mutated(family, family, random);
    INFO(text);
    const std::string complaint = bench.complaint([&] {
      const Family& read = bench.load(text);
      list_space(read, bench.context("n=16"));
      bench.first_variant("n=16");
      ++taken;
    });
    REQUIRE_MESSAGE((complaint.empty() || complaint.starts_with("family.yaml:")), complaint);
  }
  CHECK(taken > 5);
}

}  // namespace
}  // namespace tilesmith::test
