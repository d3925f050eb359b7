#include <cmath>

#include "tests/common/arrays.hpp"

namespace tilesmith::test {
namespace {

TEST_CASE("run holds .npy inputs to the rules of the operation's own format" *
          doctest::test_suite("run")) {
  const Sandbox sandbox;
  const auto refusal = [&](const std::string& words, const char* type, const Shape& shape,
                           const Reals& values) {
    save_npy(sandbox.path("bad.npy"), type, shape, values);
    const Result result = sandbox.run("tilesmith run --device host -o out.npy " + words);
    CHECK(result.status == 2);
    return result.err;
  };
  constexpr double none = 1073741823;
  const std::string apsp = "apsp D=bad.npy";
  CHECK_CONTAINS(refusal(apsp, "i32", {2, 2}, {0, -3, 1, 0}), "D[0, 1] is -3");
  CHECK_CONTAINS(refusal(apsp, "i64", {2, 2}, {0, 1, none + 1, 0}), "D[1, 0] is 1073741824");
  CHECK_CONTAINS(refusal(apsp, "i32", {2, 2}, {0, 1, 1, none}), "the diagonal must be 0");
  CHECK_CONTAINS(refusal(apsp, "f64", {2, 2}, {0, INFINITY, 1, 0}), "inf does not fit");
  CHECK_CONTAINS(refusal(apsp, "i32", {3, 3}, {0, none - 1, none, none, 0, 1, none, none, 0}),
                 "the weights could overflow");

  const std::string attention = "attention Q=bad.npy K=bad.npy V=bad.npy";
  CHECK_CONTAINS(refusal(attention, "f16", {1, 1, 32}, Reals(32, NAN)), "Q[0, 0] of batch 0 is");
  CHECK_CONTAINS(refusal(attention, "f32", {1, 1, 32}, Reals(32, 1e19)), "could overflow");

  save_npy(sandbox.path("good.npy"), "f32", {2}, {1, 2});
  CHECK_CONTAINS(
      refusal("lombscargle times=good.npy values=bad.npy omega=good.npy", "f32", {2}, {1, NAN}),
      "bad.npy: the array holds nan");
  CHECK_CONTAINS(refusal("lombscargle times=bad.npy values=good.npy omega=good.npy", "f64", {2},
                         {1, INFINITY}),
                 "bad.npy: the array holds inf");
  CHECK_CONTAINS(refusal("conv2d Image=bad.npy Filter=bad.npy", "f32", {1, 1}, {NAN}), "holds nan");
  CHECK(succeed(sandbox, "ls").out == "bad.npy\ngood.npy\n");
}

}  // namespace
}  // namespace tilesmith::test
