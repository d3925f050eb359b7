// Grey images, in PNG and PGM files.
#pragma once

#include "support/array.hpp"
#include "support/reporter.hpp"

namespace tilesmith {

struct Image {
  Array pixels;   // Height by width. 0 is black.
  int white = 0;  // 0 if the file does not say.
};

// The format is told by the contents: PNG, any of Netpbm's, or .npy. Colour becomes its luma, with
// a warning. Transparency and gamma are ignored.
Image read_image(const std::string& path, Reporter& reporter);

// For rows of f32. Each pixel is multiplied by `scale`, rounded, and clipped to [0, white], with a
// warning if any was. A PNG's white is 255 or 65535.
WriteRows png_writer(int white, float scale, Reporter& reporter);
WriteRows pgm_writer(int white, float scale, Reporter& reporter);

}  // namespace tilesmith
