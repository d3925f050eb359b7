#include "generator/files.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "generator/embedded.hpp"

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
  // Renaming must replace neither a pipe or a device, nor a link in place of its target.
  std::error_code absent;
  const bool in_place = fs::is_other(fs::status(path, absent));
  const fs::path resolved = fs::canonical(path, absent);
  const std::string target = absent ? path : resolved.string();
  const std::string written =
      in_place ? path : fmt::format("{}.{:08x}.tmp", target, std::random_device()());
  std::ofstream out(written, std::ios::binary);
  out << contents;
  out.close();
  if (!out || (!in_place && std::rename(written.c_str(), target.c_str()) != 0)) {
    const std::string cause = std::strerror(errno);
    if (!in_place) std::remove(written.c_str());
    throw JobError(fmt::format("cannot write {}: {}", path, cause));
  }
}

std::string content_hash(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace tilesmith
