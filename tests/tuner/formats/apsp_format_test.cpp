#include <cstdint>

#include "tests/common/arrays.hpp"

namespace tilesmith::test {
namespace {

constexpr std::int32_t none = 1073741823;

std::string bytes_of(const std::vector<std::int32_t>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(std::int32_t)};
}

void apsp_course_files(const std::string& device) {
  const Sandbox sandbox;
  succeed(sandbox, "tilesmith tune apsp V=4 --family portable --trials 1 --device " + device);
  const auto distances = [&](const std::vector<std::int32_t>& graph) {
    sandbox.write("graph", bytes_of(graph));
    succeed(sandbox, "tilesmith run apsp graph distances --device " + device);
    return sandbox.read("distances");
  };
  // The lightest of duplicates comes first, last and between. Vertex 3 has only a loop.
  CHECK(distances({4, 9, 1, 2, 9, 0, 1, 5, 2, 0, 8, 0, 1, 7,   2,
                   0, 0, 3, 3, 4, 1, 2, 1, 2, 0, 6, 0, 2, 1000}) ==
        bytes_of({0, 5, 6, none, 1, 0, 1, none, 0, 5, 0, none, none, none, none, 0}));
  // A duplicate that is never taken cannot overflow.
  CHECK(distances({2, 3, 0, 1, INT32_MAX, 0, 1, 4, 1, 0, 3}) == bytes_of({0, 4, 3, 0}));
  CHECK(distances({2, 3, 0, 1, 4, 0, 1, INT32_MAX, 1, 0, 3}) == bytes_of({0, 4, 3, 0}));
  CHECK(distances({2, 0}) == bytes_of({0, none, none, 0}));
  CHECK(distances({2, 2, 0, 1, none - 1, 1, 0, none - 1}) == bytes_of({0, none - 1, none - 1, 0}));

  succeed(sandbox, "tilesmith run apsp graph distances.npy --device " + device);
  const Array array = read_npy(sandbox.path("distances.npy"));
  CHECK(array.shape == Shape{2, 2});
  CHECK(array.reals() == Reals{0, none - 1, none - 1, 0});
}

TEST_ON_EACH_DEVICE("run apsp reads and writes the course's files", apsp_course_files)

TEST_CASE("run apsp names what is wrong with a graph, and writes nothing") {
  const Sandbox sandbox;
  for (const auto& [contents, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "too short: it has 0 byte(s)"},
           {"3 1\r\n0 1 5\r\n", "it is text"},
           {"\x93NUMPY\1", "say D=FILE"},
           {bytes_of({0, 0}), "V must be positive"},
           {bytes_of({3, -1}), "E not negative"},
           {bytes_of({3, 2, 0, 1, 5, 1, 2}), "too short: it has 28 bytes"},
           {bytes_of({3, INT32_MAX}), "too short: it has 8 bytes"},
           {bytes_of({3, 0, 0, 1, 5}), "too long: it has 20 bytes"},
           {bytes_of({3, 2, 0, 1, 5, 1, 3, 5}),
            "edge 2 of 2, from 1 to 3: vertex 3 is out of range"},
           {bytes_of({3, 1, -1, 1, 5}), "vertex -1 is out of range (0 to 2)"},
           {bytes_of({3, 1, 0, 1, -5}), "the weight -5 is negative"},
           {bytes_of({3, 2, 0, 1, none - 1, 1, 2, 1}), "the weights could overflow"},
           {bytes_of({3, 2, 0, 1, INT32_MAX, 1, 2, INT32_MAX}), "as long as 4294967294"},
           {bytes_of({1'000'000, 0}), "is too large for"},
           {bytes_of({INT32_MAX, 0}), "too large for any device"}}) {
    sandbox.write("graph", contents);
    const Result result = sandbox.run("tilesmith run apsp graph distances --device host");
    CHECK_MESSAGE(result.status == 2, cause);
    CHECK_CONTAINS(result.err, cause);
    CHECK(!std::filesystem::exists(sandbox.path("distances")));
  }
}

}  // namespace
}  // namespace tilesmith::test
