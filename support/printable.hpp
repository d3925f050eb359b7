#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace tilesmith {

// `text` with control characters made visible, so that it cannot steer a terminal.
inline std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool control = (static_cast<unsigned char>(c) < ' ' && c != '\n') || c == '\x7f';
    result += c == '\t' ? " " : control ? fmt::format("\\x{:02x}", c) : std::string(1, c);
  }
  return result;
}

}  // namespace tilesmith
