// The general variant as PTX, for cards newer than the tuned ones.
#include <fmt/format.h>

#include "db/schema.hpp"
#include "generator/export/common.hpp"
#include "support/files.hpp"
#include "tests/common/twice.hpp"
#include "tuner/campaign/stages.hpp"

namespace tilesmith::test {
namespace {

bool ships_as_ptx(const Twice& twice, const std::string& architecture) {
  const Operation operation = load_operation(twice.path("twice.yaml"));
  const BuildContext ptx{&operation.signature,
                         {{"n", Integer{64}}, {"dtype", "f32"}},
                         {"cuda", ptx_architecture(architecture), 132}};
  return !variants_for_ptx(operation, ptx).empty();
}

TEST_CASE("a variant ships as PTX only if every newer card can run it") {
  const Twice twice;
  CHECK(ships_as_ptx(twice, "sm_90a"));
  SUBCASE("requirements") {
    twice.edit("plain.yaml", "guards:", "requires: arch >= 90\nguards:");
    CHECK(ships_as_ptx(twice, "sm_90a"));
    twice.edit("plain.yaml", "arch >= 90", "arch == 90");
  }
  SUBCASE("shared memory") {
    twice.edit("plain.yaml", "block: threads", "block: threads, shared_bytes: 99 * 1024");
    CHECK(ships_as_ptx(twice, "sm_90a"));
    CHECK_FALSE(ships_as_ptx(twice, "sm_70"));  // sm_75 has 64 KiB.
    twice.edit("plain.yaml", "99 * 1024", "99 * 1024 + 1");
  }
  CHECK_FALSE(ships_as_ptx(twice, "sm_90a"));
}

TEST_CASE("a header gets each architecture's binaries and PTX from the database alone") {
  const Twice twice;
  const Operation operation = load_operation(twice.path("twice.yaml"));
  const Family& family = operation.families[0];
  const db::Connection database = db::open_or_create(twice.path("tilesmith.db"));
  const auto ship = [&](const std::string& architecture, db::Stage stage) {
    db::Store store(database, {{"cuda", "Card", architecture, 100}, "", "", "cold"}, "", 0);
    store.add_source({family.hash, "twice", "plain", operation.signature_notation, family.files});
    const std::string image = fmt::format("{} image of {}", db::name(stage), architecture);
    store.add_kernel(
        {{{}, {"twice", "n=64 dtype=f32", "dtype=f32"}, family.hash, "plain", "threads=1", stage},
         {content_hash(image), "(plan)"},
         image});
  };
  for (const char* architecture : {"sm_80", "sm_90a"}) {
    for (const db::Stage stage : {db::Stage::final, db::Stage::general}) ship(architecture, stage);
  }
  CHECK_CONTAINS(succeed(twice, "tilesmith export twice").err, "dtype=f32 has no PTX");

  ship("sm_90a", db::Stage::ptx);
  const Result launcher = succeed(twice, "tilesmith export twice");
  CHECK(launcher.err.find("no PTX") == std::string::npos);
  for (const char* image :
       {"final image of sm_80", "general image of sm_90a", "ptx image of sm_90a"}) {
    CHECK_CONTAINS(launcher.out, pack_image(image));
  }
  CHECK_CONTAINS(launcher.out, "\"Card, compute_90\": PTX for newer cards, untuned");
  const std::string constants = succeed(twice, "tilesmith export twice --form constants").out;
  CHECK(constants.find("compute_90") == std::string::npos);
}

// Exits with 0 if the header says that it is untuned, and doubles the elements.
constexpr const char* untuned_caller = R"(
#include <vector>
#include "twice.hpp"
int main() {
  namespace twice = tilesmith::twice;
  std::vector<float> values(77, 3);
  float* x = nullptr;
  cudaMalloc(&x, 2 * 77 * sizeof(float));
  cudaMemcpy(x, values.data(), 77 * sizeof(float), cudaMemcpyDefault);
  twice::Choice choice;
  if (twice::choose({77}, choice) != twice::Status::ok) return 1;
  if (choice.match != twice::Match::untuned) return 2;
  if (twice::run({77}, x, x + 77, nullptr, 0) != twice::Status::ok) return 3;
  cudaMemcpy(values.data(), x + 77, 77 * sizeof(float), cudaMemcpyDefault);
  return values == std::vector<float>(77, 6) ? 0 : 4;
})";

TEST_CASE("a card that a header has no binary for runs its PTX" * doctest::test_suite("gpu") *
          doctest::skip(gpu_backend() != "cuda")) {
  const Twice twice;
  for (const char* size : {"n=64", "n=128"}) {
    succeed(twice, std::string("tilesmith tune twice.yaml threads=2 ") + size);
  }
  CHECK(twice.trials("ptx").only().at("outcome") == "ok");
  db::open_existing(twice.path("tilesmith.db"))
      .execute("UPDATE devices SET architecture = 'sm_70'");
  twice.write("main.cu", untuned_caller);
  succeed(twice, "tilesmith export twice -o twice.hpp && nvcc -std=c++17 main.cu -ldl && ./a.out");
}

TEST_CASE("PTX that is wrong is left out, and its variant's binary still ships" *
          doctest::test_suite("gpu") * doctest::skip(gpu_backend() != "cuda")) {
  const Twice twice;
  twice.edit("plain.cu", "// Tests put faults here.",
             "#if __CUDA_ARCH__ == 900 && !defined(__CUDA_ARCH_FEAT_SM90_ALL)\nreturn;\n#endif");
  succeed(twice, "tilesmith tune twice.yaml threads=2 n=64");
  const bool hopper = query(twice, "tilesmith devices")[0].at("architecture") == "sm_90a";
  CHECK(twice.trials("ptx").only().at("outcome") == (hopper ? "wrong_result" : "ok"));
  CHECK(query(twice, "tilesmith best twice n=63").only().at("match") == "general");
}

}  // namespace
}  // namespace tilesmith::test
