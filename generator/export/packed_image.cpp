#include "runtime/packed_image.hpp"

#include <lz4hc.h>

#include "generator/export/common.hpp"

namespace tilesmith {

std::string pack_image(std::string_view image) {
  std::string block(LZ4_compressBound(static_cast<int>(image.size())), '\0');
  block.resize(LZ4_compress_HC(image.data(), block.data(), static_cast<int>(image.size()),
                               static_cast<int>(block.size()), LZ4HC_CLEVEL_DEFAULT));
  std::string text;
  std::uint32_t bits = 0;
  unsigned count = 0;
  for (const unsigned char byte : block) {
    bits = bits << 8 | byte;
    for (count += 8; count >= 6; count -= 6)
      text += runtime::base64_digits[bits >> (count - 6) & 63];
  }
  if (count > 0) text += runtime::base64_digits[bits << (6 - count) & 63];
  return text;
}

}  // namespace tilesmith
