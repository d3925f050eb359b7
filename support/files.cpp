#include "support/files.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "support/data_file.hpp"
#include "support/embedded.hpp"

namespace tilesmith {

namespace fs = std::filesystem;

std::optional<std::string> try_read_file(const std::string& path) {
  if (is_builtin(path)) {
    const auto found = embedded_files().find(std::string_view(path).substr(builtin_prefix.size()));
    errno = ENOENT;
    if (found == embedded_files().end()) return std::nullopt;
    return std::string(found->second);
  }
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    errno = EISDIR;
    return std::nullopt;
  }
  const std::ifstream in(path, std::ios::binary);
  if (!in) return std::nullopt;
  std::ostringstream contents;
  contents << in.rdbuf();
  return std::move(contents).str();
}

std::string read_file(const std::string& path, const Location& named_at) {
  if (std::optional<std::string> contents = try_read_file(path)) return std::move(*contents);
  throw InputError(named_at, fmt::format("cannot read {}: {}", path, std::strerror(errno)));
}

std::string beside(const std::string& file, const std::string& relative) {
  if (is_builtin(relative)) return relative;
  return (fs::path(file).parent_path() / relative).lexically_normal();
}

void replace_file(const std::string& path, std::string_view contents) {
  OutputFile file(path);
  file.write(contents);
  file.commit();
}

std::string content_hash(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace tilesmith
