#include <fmt/format.h>

#include "tests/common/program.hpp"
#include "tests/common/toolchain.hpp"
#include "tests/tuner/backend/hip/rocm.hpp"

namespace tilesmith::test {
namespace {

using Words = std::set<std::string>;

// On a new problem the one variant wins, so it is audited on the awkward calls too.
void audit(const Sandbox& sandbox, const std::string& device, const std::string& variant) {
  INFO(variant);
  succeed(sandbox, fmt::format("tilesmith tune conv2d height=40 width=320 {} --device {} "
                               "--trials 1 --timeout 30s",
                               variant, device));
  require_no_failed_trial(sandbox, "conv2d");
}

void every_scheme(const std::string& device) {
  const Sandbox sandbox;
  for (const std::string variation : {"global_only              filter_height=2 filter_width=5",
                                      "global_register          filter_height=4 filter_width=3",
                                      "global_shared_register   filter_height=3 filter_width=2",
                                      "texCache_only            filter_height=4 filter_width=4",
                                      "texCache_register        filter_height=2 filter_width=3",
                                      "texCache_shared_register filter_height=5 filter_width=2"}) {
    // Some of AMD's chips have no textures.
    if (device == "hip" && variation.starts_with("texCache")) continue;
    audit(
        sandbox, device,
        "--family schemes load_amount=6 block_width=16 block_height=4 memory_scheme=" + variation);
  }
}

TEST_ON_EACH_DEVICE("conv2d is right in each memory scheme", every_scheme)

void vector_families(const std::string& device) {
  const Sandbox sandbox;
  for (const char* variant :
       {"--family tiled filter_height=3 filter_width=6 thread_height=4 taps_in=registers",
        "--family tiled filter_height=2 filter_width=3 image_pitch=322 thread_width=4",
        "--family sliding filter_height=4 filter_width=7 strip_rows=16 alternate=1 trim=1 "
        "batch_rows=4 block_width=32",
        "--family sliding filter_height=3 filter_width=1 result_pitch=321 strip_rows=16 trim=0 "
        "thread_width=2",
        "--family sliding filter_height=15 filter_width=15 strip_rows=32 thread_width=8 "
        "trim=1 block_width=32"}) {
    audit(sandbox, device, variant);
  }
}

TEST_ON_EACH_DEVICE("conv2d is right with each width of vector, in tiles and in strips",
                    vector_families)

void exported_header(const std::string& device) {
  const Sandbox sandbox;
  succeed(sandbox,
          "tilesmith tune conv2d height=16 width=64 filter_height=3 filter_width=4 --family tiled "
          "--trials 1 --timeout 30s --device " +
              device);
  succeed(sandbox, "tilesmith export conv2d -o conv2d.hpp");
  const std::string compiler = device == "cuda" ? toolchain::nvcc() : toolchain::cxx();
  const std::string libraries =
      device == "hip" ? rocm::include_flags() + rocm::link_flags(rocm::path()) : "";
  succeed(sandbox, compiler + toolchain::input("templates/data/conv2d_user.cpp") + libraries +
                       "-ldl && ./a.out");
}

TEST_ON_EACH_DEVICE("a conv2d header serves other images, pitches and filters", exported_header)

// `compile` draws from the families in turns.
Words compiled_families(const std::string& architecture) {
  return query(Sandbox(), fmt::format("ROCM_PATH={} tilesmith compile conv2d height=512 width=512 "
                                      "filter_height=3 filter_width=3 --trials 5 --arch {}",
                                      shell_quoted(rocm::path()), architecture))
      .values("family");
}

Words all_families() {
  const std::vector<std::string> names = family_names("conv2d");
  return {names.begin(), names.end()};
}

TEST_CASE("every conv2d family compiles with NVRTC") {
  CHECK(compiled_families("sm_75") == all_families());
  CHECK(compiled_families("sm_90a") == all_families());
}

TEST_CASE("every conv2d family compiles with hiprtc" * doctest::test_suite("hip") *
          doctest::skip(!rocm::has("lib/libhiprtc.so"))) {
  CHECK(compiled_families("gfx90a") == all_families());
}

TEST_CASE("conv2d-schemes.yaml holds the original 90 variants") {
  std::multiset<std::string> expected;
  for (int side = 2; side <= 7; ++side) {
    const auto add = [&](const char* scheme, int most) {
      for (int load = side; load <= most; ++load) {
        expected.insert(
            fmt::format("height=9216 width=9216 filter_height={0} filter_width={0} "
                        "memory_scheme={1} load_amount={2}",
                        side, scheme, load));
      }
    };
    add("global_only", side + 6);
    add("global_register", 7);
    add("texCache_only", side);
    add("texCache_register", 7);
  }
  std::multiset<std::string> found;
  const std::string campaign = shell_quoted(source_path("configs/conv2d-schemes.yaml"));
  for (const Record& variant : query(Sandbox(), "tilesmith space --arch sm_90a " + campaign)) {
    found.insert(variant.at("problem") + " " + variant.at("parameters"));
  }
  CHECK(found.size() == 90);
  CHECK((found == expected));
}

}  // namespace
}  // namespace tilesmith::test
