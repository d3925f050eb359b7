// The operations that give persistent's and streaming's main loops their own products or tasks.
#include <fmt/format.h>

#include "tests/common/program.hpp"
#include "tests/templates/hopper.hpp"

namespace tilesmith::test {
namespace {

void forms_are_right(const std::string& operation, std::initializer_list<const char*> forms) {
  const Sandbox sandbox;
  for (const char* form : forms) {
    succeed(sandbox,
            fmt::format("tilesmith tune {} {} --strategy random --trials 6", operation, form));
  }
  require_no_failed_trial(sandbox, operation);
}

TEST_CASE("Hopper promotes 8-bit sums with each kind of scale" * doctest::test_suite("gpu") *
          doctest::skip(!has_hopper())) {
  forms_are_right("scaled_linear",
                  {"m=1100 n=2144 k=2064 'scaling=[block, row]' --family persistent",
                   "m=600 n=1056 k=1040 inputs=int8 scaling=block gated=1 --family persistent",
                   "m=24 n=2080 k=2064 'scaling=[block, tensor]' has_bias=1 --family streaming",
                   "m=200 n=1056 k=1040 inputs=int8 'scaling=[block, row]' --family streaming"});
}

TEST_CASE("Hopper unpacks each kind of narrow weight" * doctest::test_suite("gpu") *
          doctest::skip(!has_hopper())) {
  forms_are_right("quantized_linear",
                  {"m=500 n=2080 k=2080 dtype=bf16 'group=[128, 0]' --family streaming",
                   "m=500 n=9400 k=416 dtype=bf16 group=128 split_tail=1 --family streaming",
                   "m=40 n=1056 k=4128 group=32 has_zeros=1 gated=1 --family streaming",
                   "m=72 n=1056 k=1040 group=64 'weights=[int8, e4m3]' --family streaming"});
}

TEST_CASE("persistent finds each group's tiles" * doctest::test_suite("gpu") *
          doctest::skip(!has_hopper())) {
  forms_are_right("grouped_gemm", {"'groups=[5, 300]' m=3000 n=520 k=328 --family persistent"});
}

TEST_CASE("persistent finds each matrix of a batch" * doctest::test_suite("gpu") *
          doctest::skip(!has_hopper())) {
  forms_are_right("batched_gemm",
                  {"batch=37 m=200 n=264 k=1032 'b=[row, col]' --family persistent",
                   "batch=3 m=904 n=1000 k=2048 a=col stride_b=0 beta=1 --family persistent"});
}

TEST_CASE("each operation's own products and tasks compile without spills") {
  const Sandbox sandbox;
  for (const char* form :
       {"scaled_linear m=4096 scaling=block tile_m=256 tile_n=128 --family persistent",
        "scaled_linear m=16 inputs=int8 scaling=row --family streaming",
        "quantized_linear m=512 tile_wide=128 tile_narrow=256 --family streaming",
        "grouped_gemm groups=8 m=256 tile_n=64 --family persistent",
        "batched_gemm batch=2 m=256 tile_n=64 --family persistent"}) {
    const Record row =
        query(sandbox,
              fmt::format("tilesmith compile {} n=4096 k=4096 --trials 1 --arch sm_90a", form))
            .only();
    CHECK_MESSAGE(row.at("outcome") == "ok", form);
    CHECK_MESSAGE(row.at("spill_bytes") == "0", form);
  }
}

}  // namespace
}  // namespace tilesmith::test
