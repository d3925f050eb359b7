#include "support/text_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "support/files.hpp"

namespace tilesmith {
namespace {

std::string read_limited(const std::string& path, std::size_t most_mebibytes,
                         const Location& named_at) {
  std::ifstream in(path, std::ios::binary);
  std::error_code irregular;
  // read_file has the built-in files, and the message for one that cannot be read.
  if (!in || std::filesystem::is_directory(path, irregular)) return read_file(path, named_at);
  std::string text;
  const std::size_t size = std::filesystem::file_size(path, irregular);
  if (!irregular && size <= most_mebibytes << 20) text.reserve(size);
  for (std::array<char, 4096> piece{}; in;) {
    text.append(piece.data(), in.read(piece.data(), piece.size()).gcount());
    if (text.starts_with("SQLite format")) {
      throw InputError({path}, "this is a database, which --db takes");
    }
    if (std::max(text.size(), irregular ? 0 : size) > most_mebibytes << 20) {
      throw InputError({path}, fmt::format("the file is larger than {} MiB", most_mebibytes));
    }
  }
  if (in.bad()) throw InputError(named_at, "cannot read " + path + " to its end");
  return text;
}

}  // namespace

std::string read_text_file(const std::string& path, std::size_t most_mebibytes,
                           const Location& named_at) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text = read_limited(path, most_mebibytes, named_at);
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

}  // namespace tilesmith
