#include "runtime/packed_image.hpp"

#include <doctest/doctest.h>

#include <random>

#include "generator/export/common.hpp"

namespace tilesmith::test {
namespace {

TEST_CASE("a packed image unpacks to the same bytes, whatever its runs and repeats") {
  std::mt19937 random(1);
  std::string image;
  for (int pieces = 0; pieces < 120; ++pieces) {
    REQUIRE(runtime::unpack_image(pack_image(image)) == image);
    // LZ4's lengths take another byte at 15, and at each 255 after that.
    const std::size_t length = random() % (pieces < 30 ? 24 : 600);
    if (pieces % 3 == 0) image.append(length, '\0');
    if (pieces % 3 == 1) image += image.substr(random() % (image.size() + 1), length);
    for (std::size_t i = 0; pieces % 3 == 2 && i < length; ++i)
      image += static_cast<char>(random());
  }
  CHECK(pack_image(image).size() < image.size());
}

}  // namespace
}  // namespace tilesmith::test
