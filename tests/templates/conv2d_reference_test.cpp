// Every other check trusts the reference, so it is compared with plain C++ that shares nothing with
// it.
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "generator/manifest/operation.hpp"
#include "tests/common/program.hpp"
#include "tests/templates/data/conv2d_plain.hpp"
#include "tests/templates/host_reference.hpp"

namespace tilesmith::test {
namespace {

using plain::Picture;

std::vector<double> conv2d_reference(const Picture& image, const Picture& filter) {
  static const Operation conv2d = load_operation("conv2d");
  const Scope call = problem_from_key(
      conv2d.signature,
      fmt::format("height={} width={} filter_height={} filter_width={} image_pitch={}",
                  image.height, image.width, filter.height, filter.width, image.pitch));
  std::vector<double> result(Integer{image.height} * image.width, NAN);
  run_reference(conv2d, call,
                {{"Image", image.pixels.data()},
                 {"Filter", filter.pixels.data()},
                 {"expected_Result", result.data()}});
  return result;
}

TEST_CASE("conv2d's reference agrees with plain loops over a padded image") {
  for (const auto& [height, width] : {std::array{1, 1}, {3, 2}, {19, 33}}) {
    const Picture image = plain::random_picture(height, width, width + 3);
    for (const auto& [rows, columns] : {std::array{1, 1}, {2, 2}, {3, 6}, {4, 1}, {15, 15}}) {
      const Picture filter = plain::random_picture(rows, columns, columns);
      const std::string shapes = fmt::format("{}x{} by {}x{}", height, width, rows, columns);
      CHECK_MESSAGE((conv2d_reference(image, filter) == plain::filtered(image, filter)), shapes);
    }
  }
}

TEST_CASE("conv2d's reference does not flip the filter, and an even one reaches down and right") {
  const Picture image{2, 2, 2, {1, 2, 3, 4}};
  CHECK((conv2d_reference(image, {2, 2, 2, {1000, 100, 10, 1}}) ==
         std::vector<double>{1234, 2244, 3434, 4444}));
  CHECK((conv2d_reference(image, {1, 3, 3, {100, 10, 1}}) ==
         std::vector<double>{112, 122, 334, 344}));
}

TEST_CASE("conv2d's reference is more precise than f32") {
  CHECK(conv2d_reference({1, 3, 3, {1e9, 1, -1e9}}, {1, 3, 3, {1, 1, 1}}).at(1) == 1);
}

}  // namespace
}  // namespace tilesmith::test
