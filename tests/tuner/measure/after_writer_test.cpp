// The default timing mode, in which each call follows a kernel that writes one of its inputs.
#include "generator/manifest/test_case.hpp"
#include "tests/common/twice.hpp"
#include "tuner/measure/policy.hpp"

namespace tilesmith::test {
namespace {

TEST_CASE("only a variant that is much slower back to back is ranked down") {
  CHECK(back_to_back_penalty(10, 8) == 1);
  CHECK(back_to_back_penalty(10, 10.4) == 1);
  CHECK(10 * back_to_back_penalty(10, 21) == doctest::Approx(20));
}

TEST_CASE("the operation says which input is written, and else it is the first") {
  const auto written = [](const std::string& name, const std::string& key) {
    const Operation operation = load_operation(name);
    const TestCase test =
        problem_cases(operation, problem_from_key(operation.signature, key), 0)[0];
    return test.buffers.at(test.written_before).name;
  };
  CHECK(written("gemm", "m=16 n=64 k=8") == "A");
  CHECK(written("gemm", "m=64 n=16 k=8") == "B");
  CHECK(written("conv2d", "height=8 width=8 filter_height=3 filter_width=3") == "Image");
}

TEST_CASE_FIXTURE(Twice, "written_before must name an input") {
  edit("twice.yaml", "flops: n", "flops: n\nwritten_before: Y");
  const Result refused = run(tune_command("n=16"));
  CHECK(refused.status == 2);
  CHECK_CONTAINS(refused.err, "expected the name of an input");
}

TEST_CASE_FIXTURE(Twice, "bench times a winner back to back too") {
  CHECK(tune("n=16 threads=8").at("timing") == "after_writer");
  const std::string bench = "tilesmith bench twice.yaml n=16 --device host";
  CHECK(std::stod(query(*this, bench)[0].at("back_to_back_ms")) > 0);
  CHECK(!query(*this, bench + " --timing cold")[0].contains("back_to_back_ms"));
}

TEST_CASE_FIXTURE(Twice, "a cold winner ships until its problem has one after a writer") {
  tune("n=16 threads=8 --timing cold");
  tune("n=32 threads=4");
  const auto exported = [&](const std::string& options) {
    return succeed(*this, "tilesmith export twice -o twice.hpp " + options).err;
  };
  CHECK_CONTAINS(exported(""), "2 winner(s)");
  CHECK_CONTAINS(exported("--timing after_writer"), "1 winner(s)");
  tune("n=16 threads=4");
  CHECK_CONTAINS(exported(""), "2 winner(s)");
  CHECK(read("twice.hpp").find("threads=8") == std::string::npos);
}

}  // namespace
}  // namespace tilesmith::test
