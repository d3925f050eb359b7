// An image and a filter in, and an image out.
#include <fmt/format.h>

#include <algorithm>

#include "support/npy.hpp"
#include "support/units.hpp"
#include "tuner/formats/format.hpp"
#include "tuner/formats/image.hpp"

namespace tilesmith {
namespace {

struct Filter {
  Integer height = 0;
  Integer width = 0;
  ReadRows taps;
};

// "5", or "3x7" for 3 rows.
Filter box_filter(const std::string& text) {
  const std::size_t times = text.find_first_of("xX");
  const Integer height = read_count(text.substr(0, times), {"--box"});
  const Integer width =
      times == std::string::npos ? height : read_count(text.substr(times + 1), {"--box"});
  const auto tap = static_cast<float>(1 / as_real(height) / as_real(width));
  return {height, width, [tap](const Rows& rows) { std::ranges::fill(rows.as<float>(), tap); }};
}

Filter read_filter(const FormatRequest& request) {
  if (!request.options.contains("--taps")) return box_filter(request.option("--box", "3"));
  if (request.options.contains("--box")) throw InputError({}, "give --box or --taps, not both");
  const Array taps = read_numbers(request.option("--taps"));
  if (taps.shape.size() == 1) return {1, taps.shape[0], rows_of(taps)};
  if (taps.shape.size() == 2) return {taps.shape[0], taps.shape[1], rows_of(taps)};
  throw InputError({taps.origin},
                   "expected rows of taps, found the shape " + shape_text(taps.shape));
}

// An image that has a white keeps its brightness in any depth. Other numbers stay as they are.
WriteRows result_writer(const FormatRequest& request, const Image& image, Reporter& reporter) {
  const std::string extension = extension_of(request.output);
  const std::string depth = request.option("--depth");
  if (extension == ".npy") {
    if (!depth.empty()) throw InputError({"--depth"}, "an .npy output holds floats");
    return npy_writer(image.pixels.shape);
  }
  int white = depth == "16" || (depth.empty() && image.white > 255) ? 65535 : 255;
  if (extension == ".pgm" && depth.empty() && image.white > 1) white = image.white;
  const float scale =
      image.white > 0 ? static_cast<float>(white) / static_cast<float>(image.white) : 1;
  return (extension == ".png" ? png_writer : pgm_writer)(white, scale, reporter);
}

Task read_task(const FormatRequest& request, Reporter& reporter) {
  const std::string extension = extension_of(request.output);
  if (extension != ".png" && extension != ".pgm" && extension != ".npy") {
    throw InputError({request.output}, "the output's name must end in .png, .pgm or .npy");
  }
  require_known({"--depth"}, "depth", request.option("--depth", "8"), {"8", "16"});
  const Filter filter = read_filter(request);
  const Image image = read_image(request.input, reporter);
  return {{{"height", image.pixels.shape[0]},
           {"width", image.pixels.shape[1]},
           {"filter_height", filter.height},
           {"filter_width", filter.width}},
          {{"Image", rows_of(image.pixels)}, {"Filter", filter.taps}},
          {{"Result", {request.output, result_writer(request, image, reporter)}}}};
}

void check_arrays(const Scope& /*problem*/, const Arrays& inputs, Reporter& /*reporter*/) {
  require_finite(inputs.at("Filter"));
}

}  // namespace

FileFormat conv2d_format() {
  return {"conv2d",
          read_task,
          check_arrays,
          {{"--box", "K|ROWSxCOLUMNS", "Average over a window of this size (3)"},
           {"--taps", "FILE", "The filter, as rows of text or .npy"},
           {"--depth", "8|16", "Bits of a PNG or PGM output (the input's)"}}};
}

}  // namespace tilesmith
