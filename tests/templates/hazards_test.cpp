// Faults that no check on one card shows: a rare race, and an instruction that other cards lack.
#include <algorithm>

#include "generator/manifest/operation.hpp"
#include "generator/space/space.hpp"
#include "tests/common/program.hpp"
#include "tuner/backend/cuda/cuda.hpp"

namespace tilesmith::test {
namespace {

// Of the family's first variant.
Source source_for(const std::string& operation_name, const std::string& family_name,
                  const std::string& problem, const std::string& architecture) {
  const Operation operation = load_operation(operation_name);
  const auto family = std::ranges::find(operation.families, family_name, &Family::name);
  REQUIRE((family != operation.families.end()));
  const BuildContext context{&operation.signature,
                             problem_from_key(operation.signature, problem),
                             {"cuda", architecture, 132}};
  const Variant variant{&*family, list_space(*family, context).configs.at(0)};
  return instantiate(family->program, variant.values(), context).source;
}

TEST_CASE("persistent_f64 fences its loads from a stage before it lets TMA refill it") {
  const Source source = source_for("gemm", "persistent_f64", "m=64 n=64 k=64 dtype=f64", "sm_90a");
  const Compilation compilation = make_nvrtc_compiler()->compile(source, "compute_90a");
  REQUIRE_MESSAGE(compilation.ok(), compilation.log);
  const std::string& ptx = compilation.image;
  const std::size_t product = ptx.find("mma.sync");
  const std::size_t release = ptx.find("mbarrier.arrive", product);
  REQUIRE(release != std::string::npos);
  const std::size_t last_load = ptx.rfind("ld.shared", release);
  REQUIRE(last_load != std::string::npos);
  CHECK(ptx.find("fence.proxy.async", last_load) < release);
}

TEST_CASE("streaming fences its loads of 8-bit elements too") {
  const Source source =
      source_for("gemm", "streaming", "m=128 n=16 k=512 dtype=e4m3_f16", "sm_90a");
  const Compilation compilation = make_nvrtc_compiler()->compile(source, "compute_90a");
  REQUIRE_MESSAGE(compilation.ok(), compilation.log);
  const std::string& ptx = compilation.image;
  const std::size_t product = ptx.find("wgmma.mma_async");
  const std::size_t release = ptx.find("mbarrier.arrive", product);
  REQUIRE(release != std::string::npos);
  CHECK(ptx.find("fence.proxy.async", product) < release);
}

TEST_CASE("apsp packs two distances in a word only on cards that have DPX") {
  const auto source = [](const char* architecture) {
    return source_for("apsp", "blocked", "V=2000 bits=16", architecture).text;
  };
  for (const char* card : {"sm_90a", "sm_100a"}) CHECK_CONTAINS(source(card), "int narrow = 1;");
  for (const char* other : {"sm_120a", "compute_90", "compute_100"}) {
    CHECK_CONTAINS(source(other), "int narrow = 0;");
  }
}

}  // namespace
}  // namespace tilesmith::test
