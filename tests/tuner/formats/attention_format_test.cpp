#include <array>
#include <cstdint>
#include <cstring>

#include "tests/common/arrays.hpp"
#include "tests/templates/plain_attention.hpp"

namespace tilesmith::test {
namespace {

std::string course_file(std::array<std::int32_t, 3> header, const std::vector<float>& values) {
  return std::string(reinterpret_cast<const char*>(header.data()), sizeof header) +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
}

// Each batch is hard on split operands in a way of its own.
void attention_course_files(const std::string& device) {
  constexpr std::size_t b = 4, n = 90, d = 32, size = n * d;
  std::vector<float> values = random_operands(3 * b * size);
  for (std::size_t i = 0; i < size; ++i) {
    // Constant rows, so that the roundings of all d terms add up, on logits that nearly tie.
    float* batch = &values[3 * size];
    batch[i] = 3 - std::abs(batch[i / d * d + d - 1]) / 100;
    batch[size + i] = i < 2 * d ? 3 - std::abs(batch[size + i / d * d + d - 1]) / 100 : -3;
    batch[2 * size + i] = i < d ? 3 : -3;
    // One column far outside f16's range on both sides.
    batch += 3 * size;
    if (i % d == 5) batch[i] *= 1e20F, batch[size + i] *= 1e-20F;
    // Logits near 1e12.
    batch += 3 * size;
    batch[i] *= 1e6F, batch[size + i] *= 1e6F;
  }
  const Sandbox sandbox;
  sandbox.write("input", course_file({b, n, d}, values));
  if (device != "host")
    succeed(sandbox, "tilesmith tune attention b=64 n=256 d=32 dtype=f32 --trials 2");
  succeed(sandbox, "tilesmith run attention input output --device " + device);

  const std::string bytes = sandbox.read("output");
  REQUIRE(bytes.size() == b * size * sizeof(float));
  std::vector<float> found(b * size);
  std::memcpy(found.data(), bytes.data(), bytes.size());
  for (std::size_t batch = 0; batch < b; ++batch) {
    const float* q = &values[3 * batch * size];
    const auto expected = plain_attention(q, q + size, q + 2 * size, n, d, false, 1 / std::sqrt(d));
    CHECK_MESSAGE(largest_difference(expected, &found[batch * size]) < 5e-4, "batch ", batch);
  }

  succeed(sandbox, "tilesmith run attention input output.npy --device " + device);
  CHECK(read_npy(sandbox.path("output.npy")).shape == Shape{b, n, d});
  CHECK(sandbox.read("output.npy").ends_with(bytes));
}

TEST_ON_EACH_DEVICE("run attention reads and writes the course's files", attention_course_files)

TEST_CASE("run attention names what is wrong with a file, and writes nothing") {
  const std::vector<float> values(std::size_t{3} * 2 * 32, 1);
  std::vector<float> with_nan = values;
  with_nan[2 * 32 + 32 + 7] = NAN;
  std::vector<float> huge_score = values;
  huge_score[3] = huge_score[2 * 32 + 3] = -1e20F;
  std::vector<float> huge_value = values;
  huge_value.back() = 1e38F;
  const Sandbox sandbox;
  for (const auto& [contents, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "has 0 byte(s)"},
           {"1 2 32\n0.5 0.25 1.0\n", "is it text?"},
           {"\x93NUMPY\1", "say Q=FILE"},
           {course_file({1, -2, 32}, values), "B and N must be at least 1"},
           {course_file({1, 4, 16}, values), "d must be 32, 64 or 128"},
           {course_file({1, 3, 32}, values), "has 780 bytes where those take 1164"},
           {course_file({1, 1, 32}, values), "has 780 bytes where those take 396"},
           {course_file({INT32_MAX, INT32_MAX, 128}, values), "has 780 bytes"},
           {course_file({1, 2, 32}, huge_score), "a score of Q and K may reach 3.2e+41"},
           {course_file({1, 2, 32}, huge_value), "a weighted sum of V may reach"},
           {course_file({1, 2, 32}, with_nan), "K[1, 7] of batch 0 is nan"}}) {
    sandbox.write("input", contents);
    const Result result =
        sandbox.run("tilesmith run attention input output --device host --trials 1");
    CHECK_MESSAGE(result.status == 2, cause);
    CHECK_CONTAINS(result.err, cause);
    CHECK(!std::filesystem::exists(sandbox.path("output")));
  }
}

}  // namespace
}  // namespace tilesmith::test
