// Compares an exported conv2d, tuned with a 3x4 filter on 16x64 pixels, with the plain one.
#include <cmath>
#include <vector>

#include "../../generator/export/data/expect.hpp"
#include "../../gpu/data/device_array.cuh"
#include "conv2d.hpp"
#include "conv2d_plain.hpp"

namespace conv2d = tilesmith::conv2d;

void compare(const plain::Picture& image, int filter_height, int filter_width,
             conv2d::Match match) {
  plain::Picture filter = plain::random_picture(filter_height, filter_width, filter_width);
  for (float& tap : filter.pixels) tap = std::abs(tap) + 1;
  const int result_pitch = image.width + 4;
  const conv2d::Problem problem{image.height, image.width, filter_height,
                                filter_width, image.pitch, result_pitch};
  conv2d::Choice choice;
  EXPECT(conv2d::choose(problem, choice) == conv2d::Status::ok);
  EXPECT(choice.match == match);

  constexpr float untouched = 0.5;
  const DeviceArray pixels(image.pixels);
  const DeviceArray taps(filter.pixels);
  const DeviceArray result(std::vector<float>(image.height * result_pitch, untouched));
  EXPECT(conv2d::run(problem, pixels.data(), taps.data(), result.data(), nullptr, 0) ==
         conv2d::Status::ok);
  // Also on the path that a header takes for a problem that it has met.
  EXPECT(conv2d::run(problem, pixels.data(), taps.data(), pixels.data(), nullptr, 0) ==
         conv2d::Status::invalid_argument);
  const std::vector<double> expected = plain::filtered(image, filter);
  const std::vector<float> actual = result.read();
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < result_pitch; ++x) {
      EXPECT(actual[y * result_pitch + x] ==
             (x < image.width ? expected[y * image.width + x] : untouched));
    }
  }
}

int main() {
  using conv2d::Match;
  compare(plain::random_picture(16, 64, 64), 3, 4, Match::exact);
  compare(plain::random_picture(41, 20, 28), 3, 4, Match::nearest);
  compare(plain::random_picture(16, 63, 63), 3, 4, Match::general);
  compare(plain::random_picture(16, 64, 64), 4, 3, Match::general);
  compare(plain::random_picture(30, 70, 71), 15, 19, Match::general);

  // An infinite pixel reaches the results whose windows hold it, and no others.
  plain::Picture bright = plain::random_picture(16, 64, 64);
  bright.pixels[8 * 64 + 31] = INFINITY;
  compare(bright, 3, 4, Match::exact);
  compare(bright, 5, 5, Match::general);

  std::size_t bytes = 0;
  EXPECT(conv2d::workspace_size({16, 64, 0, 3}, bytes) == conv2d::Status::invalid_argument);
}
