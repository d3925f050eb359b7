// Both libraries report an error to a function that must not return. Ours throw.
#include "tuner/formats/image.hpp"

#include <fmt/format.h>
#include <png.h>

#include <algorithm>
#include <cstring>

#include "support/error.hpp"
#include "support/npy.hpp"

// Last, since it defines macros with common names.
#include <netpbm/pam.h>

namespace tilesmith {
namespace {

struct CodecError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] void fail_png(png_struct*, const char* message) { throw CodecError(message); }
void ignore_warning(png_struct*, const char*) {}

// Collects an image's pixels. It grows as they arrive, so a header cannot claim the memory.
struct Greys {
  std::vector<float> pixels;
  bool coloured = false;

  // By the weights of ITU-R BT.601, as in Pillow and OpenCV.
  void add(float red, float green, float blue) {
    const bool grey = red == green && green == blue;
    coloured = coloured || !grey;
    pixels.push_back(grey ? red : 0.299F * red + 0.587F * green + 0.114F * blue);
  }

  Image image(const std::string& path, Shape shape, int white, Reporter& reporter) && {
    if (coloured) reporter.warn(path + ": taking the luma of a colour image; the result is grey");
    return {make_array(path, "f32", std::move(shape), std::move(pixels)), white};
  }
};

Image read_png(const std::string& path, std::string_view bytes, Reporter& reporter) {
  png_struct* png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, fail_png, ignore_warning);
  png_info* info = png_create_info_struct(png);
  const std::shared_ptr<void> owner(nullptr,
                                    [&](void*) { png_destroy_read_struct(&png, &info, nullptr); });
  png_set_read_fn(png, &bytes, [](png_struct* reader, png_byte* target, std::size_t size) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(reader));
    if (rest.size() < size) throw CodecError("the file is cut short");
    std::memcpy(target, rest.data(), size);
    rest.remove_prefix(size);
  });
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_read_info(png, info);
  const Integer height = png_get_image_height(png, info);
  constexpr double best_compression = 1032;  // Deflate's.
  if (as_real(height) * static_cast<double>(png_get_rowbytes(png, info)) >
      best_compression * as_real(std::ssize(bytes))) {
    throw CodecError("the file is cut short");
  }
  png_set_expand(png);
  png_set_strip_alpha(png);
  png_set_interlace_handling(png);
  png_read_update_info(png, info);

  const std::size_t row_bytes = png_get_rowbytes(png, info);
  std::vector<png_byte> samples(height * row_bytes);
  std::vector<png_byte*> rows;
  for (Integer row = 0; row < height; ++row) rows.push_back(&samples[row * row_bytes]);
  png_read_image(png, rows.data());
  png_read_end(png, nullptr);

  const bool deep = png_get_bit_depth(png, info) == 16;
  const std::size_t channels = png_get_channels(png, info);
  const auto at = [&](std::size_t i) {
    return deep ? samples[2 * i] * 256 + samples[2 * i + 1] : samples[i];
  };
  Greys greys;
  for (std::size_t i = 0; i < samples.size() / (deep ? 2 : 1); i += channels) {
    greys.add(at(i), at(i + channels / 2), at(i + channels - 1));
  }
  return std::move(greys).image(path, {height, png_get_image_width(png, info)}, deep ? 65535 : 255,
                                reporter);
}

Image read_netpbm(const std::string& path, std::string_view bytes, Reporter& reporter) {
  pm_setusererrormsgfn([](const char* message) { throw CodecError(message); });
  // The library wants a blank after the last number of a plain image.
  std::string plain;
  if (bytes[1] == '2' || bytes[1] == '3') bytes = plain.append(bytes).append("\n");
  const std::shared_ptr<std::FILE> file(
      fmemopen(const_cast<char*>(bytes.data()), bytes.size(), "rb"), std::fclose);
  pam header{};
  pnm_readpaminit(file.get(), &header, PAM_STRUCT_SIZE(tuple_type));
  const Shape shape{header.height, header.width};
  const double least_pixel_bytes = header.format == RPBM_FORMAT ? 0.125 : header.depth;
  if (as_real(element_count(shape)) * least_pixel_bytes > as_real(std::ssize(bytes))) {
    throw CodecError(fmt::format("the file is cut short: it is too small for {} x {} pixels",
                                 header.width, header.height));
  }
  const std::shared_ptr<tuple> row(pnm_allocpamrow(&header),
                                   [](tuple* each) { pnm_freepamrow(each); });
  const int green = header.depth >= 3 ? 1 : 0;
  const int blue = 2 * green;
  Greys greys;
  for (int y = 0; y < header.height; ++y) {
    pnm_readpamrow(&header, row.get());
    for (const sample* pixel : std::span(row.get(), header.width)) {
      greys.add(pixel[0], pixel[green], pixel[blue]);
    }
  }
  return std::move(greys).image(path, shape, static_cast<int>(header.maxval), reporter);
}

// Both formats store a sample in one byte, or in two with the high one first.
struct Quantiser {
  int white;
  float scale;
  Reporter& reporter;
  Integer clipped = 0;
  float brightest = 0;

  std::string operator()(const Rows& rows) {
    std::string bytes;
    for (const float pixel : rows.as<float>()) {
      const float rounded = std::nearbyint(pixel * scale);
      const int level = rounded > 0 ? static_cast<int>(std::min<float>(rounded, white)) : 0;
      if (level != rounded) ++clipped;
      brightest = std::max(brightest, pixel * scale);
      if (white > 255) bytes += static_cast<char>(level >> 8);
      bytes += static_cast<char>(level);
    }
    if (rows.first + rows.count < rows.total) return bytes;
    if (brightest > 0 && brightest < white / 128.0) {
      reporter.warn(
          fmt::format("the brightest pixel is {:.3g} and white is {}, so the image looks black; "
                      "scale the taps, or write .npy",
                      brightest, white));
    }
    if (clipped > 0) {
      reporter.warn(fmt::format("clipped {} pixel(s) to [0, {}]; an .npy output would keep them",
                                clipped, white));
    }
    return bytes;
  }
};

}  // namespace

Image read_image(const std::string& path, Reporter& reporter) {
  const Contents contents = map_file(path);
  const std::string_view bytes = contents.bytes;
  if (bytes.empty()) throw InputError({path}, "the file is empty");
  try {
    if (bytes.starts_with("\x89PNG")) return read_png(path, bytes, reporter);
    if (bytes.starts_with('P') && bytes.find_first_of("1234567") == 1)
      return read_netpbm(path, bytes, reporter);
  } catch (const CodecError& error) {
    throw InputError({path}, std::string("cannot read the image: ") + error.what());
  }
  if (!is_npy(bytes)) throw InputError({path}, "this is no PNG, PGM or .npy file");
  const Array array = read_npy(path, contents);
  if (array.shape.size() != 2) {
    throw InputError(
        {path}, "expected an array of height by width, found the shape " + shape_text(array.shape));
  }
  return {array, array.type.name == "u8" ? 255 : array.type.name == "u16" ? 65535 : 0};
}

WriteRows png_writer(int white, float scale, Reporter& reporter) {
  png_struct* png =
      png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, fail_png, ignore_warning);
  png_info* info = png_create_info_struct(png);
  const std::shared_ptr<void> owner(nullptr,
                                    [=](void*) mutable { png_destroy_write_struct(&png, &info); });
  return [owner, png, info, quantise = Quantiser{white, scale, reporter}](
             const Rows& rows, OutputFile& file) mutable {
    if (rows.first == 0) {
      const auto write = [](png_struct* writer, png_byte* bytes, std::size_t size) {
        static_cast<OutputFile*>(png_get_io_ptr(writer))
            ->write({reinterpret_cast<char*>(bytes), size});
      };
      png_set_write_fn(png, &file, write, [](png_struct*) {});
      png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      png_set_compression_level(png, 1);  // Even this takes far longer than the filter.
      png_set_IHDR(png, info, rows.columns, rows.total, quantise.white > 255 ? 16 : 8,
                   PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                   PNG_FILTER_TYPE_DEFAULT);
      png_write_info(png, info);
    }
    const std::string bytes = quantise(rows);
    for (std::size_t start = 0; start < bytes.size(); start += bytes.size() / rows.count) {
      png_write_row(png, reinterpret_cast<const png_byte*>(&bytes[start]));
    }
    if (rows.first + rows.count == rows.total) png_write_end(png, nullptr);
  };
}

WriteRows pgm_writer(int white, float scale, Reporter& reporter) {
  return
      [quantise = Quantiser{white, scale, reporter}](const Rows& rows, OutputFile& file) mutable {
        if (rows.first == 0)
          file.write(fmt::format("P5\n{} {}\n{}\n", rows.columns, rows.total, quantise.white));
        file.write(quantise(rows));
      };
}

}  // namespace tilesmith
