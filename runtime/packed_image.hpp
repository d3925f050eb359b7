// A header holds each binary as one LZ4 block in Base64, which is a fifth of its size in escapes.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace tilesmith::runtime {

inline constexpr std::string_view base64_digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// The text has no padding.
inline std::string from_base64(std::string_view text) {
  std::array<std::uint32_t, 128> values{};
  for (std::uint32_t i = 0; i < 64; ++i) values[static_cast<unsigned char>(base64_digits[i])] = i;
  std::string bytes;
  std::uint32_t bits = 0;
  unsigned count = 0;
  for (const char digit : text) {
    bits = bits << 6 | values[static_cast<unsigned char>(digit)];
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return bytes;
}

// Each sequence has some literal bytes and then, but for the last, a repeat of earlier output.
inline std::string from_lz4(std::string_view block) {
  std::size_t at = 0;
  const auto next = [&]() -> std::size_t { return static_cast<unsigned char>(block.at(at++)); };
  const auto extended = [&](std::size_t length) {
    for (std::size_t more = length == 15 ? 255 : 0; more == 255; length += more) more = next();
    return length;
  };
  std::string bytes;
  while (true) {
    const std::size_t token = next();
    const std::size_t literals = extended(token >> 4);
    bytes += block.substr(at, literals);
    at += literals;
    if (at == block.size()) return bytes;
    const std::size_t low = next();
    const std::size_t distance = low | next() << 8;
    // Byte by byte, since a repeat may overlap what it makes.
    for (std::size_t left = 4 + extended(token & 15); left > 0; --left) {
      bytes += bytes.at(bytes.size() - distance);
    }
  }
}

inline std::string unpack_image(std::string_view text) { return from_lz4(from_base64(text)); }

}  // namespace tilesmith::runtime
