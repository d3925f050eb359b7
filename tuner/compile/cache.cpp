#include "tuner/compile/cache.hpp"

#include <cstdlib>

#include "generator/files.hpp"
#include "tuner/process/wire.hpp"

namespace tilesmith {
namespace {

constexpr std::size_t checksum_size = 32;

std::filesystem::path from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::filesystem::path default_cache_folder() {
  if (auto folder = from_environment("TILESMITH_CACHE"); !folder.empty()) return folder;
  if (auto folder = from_environment("XDG_CACHE_HOME"); !folder.empty())
    return folder / "tilesmith";
  return from_environment("HOME") / ".cache/tilesmith";
}

std::optional<Compilation> CompileCache::find(const std::string& key) const {
  const std::optional<std::string> bytes = try_read_file(entry(key));
  if (!bytes || bytes->size() < checksum_size) return std::nullopt;
  const std::string_view payload = std::string_view(*bytes).substr(checksum_size);
  if (!bytes->starts_with(content_hash(payload))) return std::nullopt;
  try {
    return unpack(payload).get<Compilation>();
  } catch (const Json::exception&) {
    return std::nullopt;  // Another version of tilesmith wrote it.
  }
}

bool CompileCache::contains(const std::string& key) const {
  std::error_code ignored;
  return std::filesystem::exists(entry(key), ignored);
}

bool CompileCache::store(const std::string& key, const Compilation& compilation) const {
  const std::string payload = pack(compilation);
  std::error_code ignored;
  std::filesystem::create_directories(entry(key).parent_path(), ignored);
  try {
    replace_file(entry(key), content_hash(payload) + payload);
    return true;
  } catch (const JobError&) {
    return false;
  }
}

}  // namespace tilesmith
