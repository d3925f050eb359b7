#include <fmt/format.h>

#include "generator/manifest/operation.hpp"
#include "tests/common/program.hpp"
#include "tests/templates/host_reference.hpp"
#include "tests/templates/plain_decoding.hpp"
#include "tests/tuner/backend/hip/rocm.hpp"

namespace tilesmith::test {
namespace {

std::vector<double> decoding_reference(const Decoding& inputs, double scale) {
  const Operation operation = load_operation("decode_attention");
  const std::string key = fmt::format(
      "b={} keys={} heads={} kv_heads={} queries={} dtype=bf16 d={} paged={:d} page_size={} "
      "key_stride={} head_stride={} scale={}",
      inputs.lengths.size(), Decoding::keys, Decoding::heads, Decoding::kv_heads, Decoding::queries,
      Decoding::d, inputs.page_size < Decoding::keys, inputs.page_size,
      Decoding::kv_heads * Decoding::d, Decoding::d, scale);
  const Scope call = problem_from_key(operation.signature, key);
  std::vector<double> result(inputs.q.size(), NAN);
  run_reference(operation, call,
                {{"Q", inputs.q.data()},
                 {"K", inputs.k.data()},
                 {"V", inputs.v.data()},
                 {"lengths", inputs.lengths.data()},
                 {"table", inputs.table.data()},
                 {"expected_O", result.data()}});
  return result;
}

TEST_CASE("decode_attention's reference agrees with plain loops") {
  const Decoding contiguous{Decoding::keys, {150, 0, 2, 65}, {0, 1, 2, 3}};
  CHECK(largest_difference(contiguous.answer(0.125), decoding_reference(contiguous, 0.125).data()) <
        1e-11);
  // This scale makes logits that overflow exp in double.
  const Decoding paged{40, {131, 41}, {5, 2, 7, 0, 3, 6, 1, 4}};
  CHECK(largest_difference(paged.answer(16), decoding_reference(paged, 16).data()) < 1e-11);
}

TEST_CASE("a program gets right results from a decode_attention header as its lengths grow") {
  const Sandbox sandbox;
  succeed(sandbox,
          "tilesmith tune decode_attention b=1 keys=128 heads=4 kv_heads=1 d=64 dtype=bf16 "
          "tile_m=4 threads=32 load_amount=8 split_k=4 --device host --timeout 30s");
  require_no_failed_trial(sandbox, "decode_attention");
  const std::string program = fmt::format(
      "tilesmith export decode_attention -o decode_attention.hpp && "
      "${{CXX:-c++}} -std=c++17 -I. -I{} {} -ldl -lpthread && ./a.out",
      shell_quoted(source_path(".")),
      shell_quoted(source_path("tests/templates/data/decode_attention_program.cpp")));
  CHECK(succeed(sandbox, program).out == "all right\n");
}

TEST_CASE("decode_attention's checks catch the mistakes that a cache invites") {
  const Sandbox sandbox;
  succeed(sandbox, "cp -r " + shell_quoted(source_path("templates")) + " .");
  // The faults are chosen by an argument, so that all share one compilation.
  sandbox.write("plant.sh", R"(cd templates/decode_attention
sed -i 's/^family: .*/family: faulty/; /^general:/d; s/^parameters:/&\n  fault: [0, 1, 2, 3, 4, 5]/' portable.yaml
echo '    fault: fault' >> call.yaml
sed -i 's/key \/ page_size\]/(call.fault == 1 ? 0 : key \/ page_size)]/
  s/length - rows\[i\].hidden_keys(call)/& - (call.fault == 2 \&\& length % 16 != 0)/
  s/length = call.length(sequence)/&, read = call.fault == 3 ? (length + 15) \/ 16 * 16 : length/
  s/min(threads, length - first)/min(threads, read - first)/; s/if (key < length) {/if (key < read) {/
  s/sums.store(i, shared.origin\[i\]/sums.store(i, call.fault == 4 ? 0 : shared.origin[i]/
  s/rows\[i\].hidden_keys(call)/(call.fault == 5 ? 0 : &)/' portable.cu
)");
  succeed(sandbox,
          "sh -e plant.sh && tilesmith tune decode_attention b=2 keys=96 heads=2 kv_heads=1 "
          "queries=2 d=96 paged=1 tile_m=4 threads=32 load_amount=1 split_k=1 --device host "
          "--family templates/decode_attention/portable.yaml --strategy exhaustive --timeout 30s");
  const Records trials =
      query(sandbox, "tilesmith trials decode_attention").where("family", "faulty");
  CHECK(trials.where("fault", "0").values("outcome") == std::set<std::string>{"ok"});
  const std::map<std::string, std::string> caught_by{
      {"1", "random"},          // It stays in the first page.
      {"2", "uneven lengths"},  // It misses the last key of a page that is not full.
      {"3", "uneven lengths"},  // It gives unused slots a weight of 0.
      {"4", "uneven lengths"},  // It divides by an empty sequence's total.
      {"5", "random"}};         // A query sees the next one's key.
  for (const auto& [fault, check] : caught_by) {
    const Records own = trials.where("fault", fault);
    CHECK_MESSAGE(own.only().at("outcome") == "wrong_result", fault);
    CHECK_CONTAINS(own.only().at("reason"), check);
  }
}

TEST_CASE("decode_attention's tensor_core compiles with NVRTC, and does not spill") {
  const Sandbox sandbox;
  for (const char* form :
       {"d=96 paged=1 queries=3 --arch sm_80", "d=128 dtype=bf16 queries=8 tile_m=32 --arch sm_90a",
        "d=256 paged=1 queries=4 --arch sm_120a"}) {
    const Records variants = query(
        sandbox, fmt::format("tilesmith compile decode_attention keys=8192 {} --trials 1", form));
    CHECK(variants.only().at("family") == "tensor_core");
    CHECK(variants.only().at("spill_bytes") == "0");
  }
}

TEST_CASE("hiprtc compiles the portable decode_attention" * doctest::test_suite("hip") *
          doctest::skip(!rocm::has("lib/libhiprtc.so"))) {
  const std::string command =
      "ROCM_PATH=" + shell_quoted(rocm::path()) +
      " tilesmith compile decode_attention dtype=bf16 paged=1 --arch gfx942 --trials 1";
  CHECK(query(Sandbox(), command).only().at("family") == "portable");
}

TEST_CASE("every decode_attention family passes its checks" * doctest::test_suite("gpu") *
          doctest::skip(!has_gpu())) {
  const Sandbox sandbox;
  sandbox.write("campaign.yaml", R"(operation: decode_attention
problems:
  - {b: 1, keys: 3000, dtype: bf16}
  - {b: 2, keys: 2500, heads: 6, kv_heads: 2, d: 96, paged: true}
  - {b: 3, keys: 2000, heads: 8, kv_heads: 1, queries: 2, d: 256}
  - {b: 40, keys: 2300, heads: 8, kv_heads: 8, d: 64, paged: true, page_size: [1, 32]}
)");
  succeed(sandbox, "tilesmith tune campaign.yaml --strategy random --trials 4");
  require_no_failed_trial(sandbox, "decode_attention");
}

}  // namespace
}  // namespace tilesmith::test
