#include "tests/support/program.hpp"

namespace tilesmith::test {
namespace {

struct Expectation {
  const char* fault;
  const char* outcome;
  const char* reason;
};

void planted_faults(const std::string& device) {
  const Sandbox sandbox;
  const std::string problem = "gemm m=32 n=24 k=256 dtype=f32 --device " + device + " --family " +
                              shell_quoted(source_path("tests/gpu/data/planted/planted.yaml"));
  CHECK(query(sandbox, "tilesmith tune --strategy exhaustive " + problem).only().at("fault") ==
        "honest");
  CHECK(query(sandbox, "tilesmith best gemm").only().at("fault") == "honest");

  // Some releases of ROCm report a bad address, and others end the process.
  const char* symptom = device == "host" ? "Segmentation fault" : device == "cuda" ? "illegal" : "";
  std::vector<Expectation> expectations{
      {"short_sum", "wrong_result", "elements of C are wrong"},
      {"not_a_number", "wrong_result", "1 of 768 elements of C are wrong: [0, 5]"},
      {"unwritten_row", "wrong_result", "24 of 768 elements of C are wrong: [31, "},
      {"out_of_bounds", "wrong_result", "after C"},
      {"illegal_address", "crash", symptom},
      {"stall", "timeout", "no answer after"},
      {"compile_error", "compile_error", "planted.cu"},
      {"refused_launch", "launch_refused", device == "host" ? "too few arguments" : "launching"},
      {"changed_input", "wrong_result", "changed the input A"},
      {"scratch_once", "wrong_result", "elements of C are wrong"},
      {"ignores_padding", "wrong_result", "lda="},
      {"scratch_not_nan", "wrong_result", "elements of C are wrong"},
      {"scratch_overrun", "wrong_result", "outside its scratch"},
      {"writes_padding", "wrong_result", "between the rows of C"},
      {"last_bit_varies", "wrong_result", "other bits"},
      {"honest", "ok", ""}};
  if (count_variants(sandbox, problem + " fault=early_read") > 0) {
    expectations.push_back({"early_read", "wrong_result", "elements of C are wrong"});
  }

  const Records trials = query(sandbox, "tilesmith trials gemm").where("family", "planted");
  CHECK(trials.where("stage", "search").size() == expectations.size());
  for (const Expectation& expected : expectations) {
    INFO(std::string(expected.fault));
    const Records own = trials.where("fault", expected.fault);
    REQUIRE(!own.empty());
    CHECK_MESSAGE(own.back().at("outcome") == expected.outcome, own.back().at("reason"));
    CHECK_CONTAINS(own.back().at("reason"), expected.reason);
  }
}

TEST_ON_EACH_DEVICE("each planted fault gets its outcome, and none wins", planted_faults)

}  // namespace
}  // namespace tilesmith::test
