#include "runtime/ranking.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "runtime/notation.hpp"

namespace tilesmith::runtime {
namespace {

using Order = std::vector<std::size_t>;

Scope problem(Integer m, Integer n, const char* dtype = "f16", double beta = 0) {
  return {{"m", m}, {"n", n}, {"dtype", dtype}, {"beta", beta}};
}

Offer winner(const Scope& problem, const char* device = "H100") {
  return {device, "sm_90a", problem};
}

Order ranked(const std::vector<Offer>& offers, const Scope& call,
             const char* architecture = "sm_90a") {
  const Signature signature = read_signature(read_tree(R"((signature "op" (size "m") (size "n")
      (attribute "dtype" (choices "f16" "f32")) (argument "beta" "f64" 0)))"));
  return rank(signature, offers, {"H100", architecture, 132}, call);
}

TEST_SUITE_BEGIN("runtime");

TEST_CASE("the distance between two sizes is their ratio's logarithm, squared") {
  for (const Integer a : {Integer{1}, Integer{3}, Integer{1000}, Integer{1} << 62}) {
    for (const Integer b : {1, 2, 999, 1999}) {
      const double expected = std::pow(std::log2(as_real(a) / as_real(b)), 2);
      CHECK(squared_log_ratio(a, b) == doctest::Approx(expected).epsilon(1e-12));
      CHECK(squared_log_ratio(a, b) == squared_log_ratio(b, a));
    }
  }
  CHECK(squared_log_ratio(0, 8) == 9);
}

TEST_CASE("nearness is by each size's ratio, not by difference or volume") {
  CHECK(ranked({winner(problem(16, 8)), winner(problem(1024, 8))}, problem(256, 8)) == Order{1, 0});
  CHECK(ranked({winner(problem(4096, 64)), winner(problem(128, 8192))}, problem(64, 4096)) ==
        Order{1, 0});
  CHECK(ranked({winner(problem(1'000'001, 8)), winner(problem(1'000'000, 8))},
               problem(1'000'000, 8)) == Order{1, 0});
}

TEST_CASE("equal arguments break a tie, and after them the order of the offers") {
  CHECK(ranked({winner(problem(8, 8)), winner(problem(8, 8, "f16", 1))}, problem(8, 8, "f16", 1)) ==
        Order{1, 0});
  CHECK(ranked({winner(problem(16, 8)), winner(problem(36, 8))}, problem(24, 8)) == Order{0, 1});
  CHECK(ranked({winner(problem(36, 8)), winner(problem(16, 8))}, problem(24, 8)) == Order{0, 1});
}

TEST_CASE("a trait counts like a size, but never against the exact sizes") {
  const auto for_odd_n = [](Offer offer) {
    offer.plan = read_tree("(plan (trait (if (% n 2) 16 1) 16) (trait (// 1 m) 0))");
    return offer;
  };
  const std::vector<Offer> offers{for_odd_n(winner(problem(8, 65))), winner(problem(8, 256))};
  CHECK(ranked(offers, problem(8, 67)) == Order{0, 1});
  CHECK(ranked(offers, problem(8, 66)) == Order{1, 0});
  CHECK(ranked(offers, problem(0, 66)) == Order{1, 0});
  CHECK(ranked({winner(problem(8, 66)), for_odd_n(winner(problem(8, 64)))}, problem(8, 64)) ==
        Order{1, 0});
}

TEST_CASE("costs decide after the exact sizes and before nearness") {
  const auto member = [](const std::string& parts, const char* device = "H100") {
    return Offer{device, "sm_90a", problem(8, 8), true, read_tree("(plan " + parts + ")")};
  };
  const std::vector<Offer> offers{{"H100", "sm_90a", problem(8, 8), true},
                                  winner(problem(64, 64)),
                                  member("(cost (/ 1 (- m 8)))"),
                                  member("(cost (+ (+ 0.5 (* 2.0 m)) (ceil_div n 8)))"),
                                  member(R"((guard "" (< m 100)) (cost (* 0.5 n)))"),
                                  member("(cost 0)", "H200")};
  CHECK(ranked(offers, problem(8, 8)) == Order{4, 3, 2, 1, 5, 0});
  CHECK(ranked(offers, problem(8, 48)) == Order{3, 4, 2, 1, 5, 0});
  CHECK(ranked(offers, problem(64, 64)) == Order{1, 2, 4, 3, 5, 0});
  CHECK(ranked(offers, problem(100, 8)) == Order{2, 3, 1, 5, 0});
}

TEST_CASE("the same card comes first, then its architecture, then general variants") {
  const std::vector<Offer> offers{
      {"H200", "sm_90a", problem(8, 8), true}, {"H100", "sm_90a", problem(8, 8), true},
      winner(problem(8, 8), "H200"),           winner(problem(4096, 4096)),
      {"A100", "sm_80", problem(8, 8)},        winner(problem(8, 8, "f32"))};
  CHECK(ranked(offers, problem(8, 8)) == Order{3, 2, 1, 0});
  CHECK(ranked(offers, problem(99, 99, "f32")) == Order{5});
}

TEST_CASE("PTX comes last, the newest first, and serves no older card") {
  const std::vector<Offer> offers{{"H100", "compute_80", problem(8, 8), true},
                                  {"H200", "compute_90", problem(8, 8), true},
                                  {"B200", "compute_100", problem(8, 8), true},
                                  {"H200", "sm_90a", problem(8, 8), true}};
  CHECK(ranked(offers, problem(8, 8)) == Order{3, 1, 0});
  CHECK(ranked(offers, problem(8, 8), "sm_120a") == Order{2, 1, 0});
  CHECK(ranked(offers, problem(8, 8), "sm_89") == Order{0});
  CHECK(ranked(offers, problem(8, 8), "sm_75").empty());
  CHECK(ranked(offers, problem(8, 8), "gfx942").empty());
  CHECK(ranked(offers, problem(8, 8, "f32"), "sm_120a").empty());
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::runtime
