// Calls the headers of two operations, and compares with plain loops.
#include <algorithm>
#include <numeric>

#include "blur.hpp"
#include "device_array.cuh"
#include "scan.hpp"

#ifndef BLUR_SOURCE
#define BLUR_SOURCE "texture"  // What was tuned. Some chips have none.
#endif

namespace blur = tilesmith::blur;
namespace scan = tilesmith::scan;

std::vector<float> pattern(int count) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<float>(i * 7 % 19 - 5);
  return values;
}

void check_scan(int n) {
  scan::Problem problem;
  problem.n = n;
  std::size_t bytes = 0;
  expect(scan::workspace_size(problem, bytes) == scan::Status::ok, "scan's workspace size");
  const DeviceArray workspace(garbage(bytes));
  std::vector<float> expected = pattern(n);
  const DeviceArray x(expected);
  for (int call = 0; call < 2; ++call) {
    const scan::Status status = scan::run(problem, x.data(), workspace.data(), bytes);
    expect(status == scan::Status::ok, scan::last_error());
    std::partial_sum(expected.begin(), expected.end(), expected.begin());
    expect(x.read() == expected, "scan of " + std::to_string(n));
  }
}

void check_blur(int height, int width, int pitch, const std::string& variant) {
  blur::Problem problem;
  problem.height = height;
  problem.width = width;
  problem.pitch = pitch;
  blur::Choice choice;
  expect(blur::choose(problem, choice) == blur::Status::ok && choice.variant == variant, variant);
  const std::vector<float> pixels = pattern(height * pitch);
  const DeviceArray image(pixels);
  const DeviceArray weights(pattern(3));
  const DeviceArray result(pattern(height * width));
  // The second call has the same pointers, and must still see the new weights.
  for (const std::vector<float>& w : {std::vector<float>{1, 2, 3}, std::vector<float>{5, 0, -1}}) {
    weights.write(w);
    const blur::Status status =
        blur::run(problem, image.data(), weights.data(), result.data(), nullptr, 0);
    expect(status == blur::Status::ok, blur::last_error());
    std::vector<float> expected;
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        expected.push_back(w[0] * pixels[y * pitch + x] +
                           w[1] * pixels[std::max(y - 1, 0) * pitch + x] +
                           w[2] * pixels[y * pitch + std::max(x - 1, 0)]);
      }
    }
    expect(result.read() == expected, "blur with " + variant);
  }
}

int main() {
  for (const int n : {1000, 300, 2, 1}) check_scan(n);
  check_blur(16, 64, 64, "direct source=" BLUR_SOURCE);
  check_blur(9, 101, 128, "direct source=" BLUR_SOURCE);
  check_blur(9, 37, 37, "direct source=global");
  std::puts("all right");
}
