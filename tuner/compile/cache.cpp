#include "tuner/compile/cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <ctime>

#include "support/files.hpp"
#include "support/units.hpp"
#include "tuner/backend/wire.hpp"

namespace tilesmith {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t checksum_size = 32;
constexpr std::time_t seconds_in_a_day = 86'400;

// With the key, so that a whole entry in another's place counts as damaged too.
std::string checksum(const std::string& key, std::string_view payload) {
  return content_hash(key + content_hash(payload));
}

struct Entry {
  std::pair<Integer, Integer> used_at;
  Integer bytes = 0;
  std::string path;
};

// With the drafts that killed processes left, but with nothing else that the folder may hold.
std::vector<Entry> entries_in(const fs::path& folder) {
  std::vector<Entry> entries;
  std::error_code ignored;
  for (const fs::path& part : fs::directory_iterator(folder, ignored)) {
    for (const fs::path& file : fs::directory_iterator(part, ignored)) {
      const std::string name = file.filename();
      const bool is_array = part.filename() == "t1" && name.find(".npy") == checksum_size;
      const bool has_suffix = is_array || name.ends_with(".tmp");
      const std::string key = has_suffix ? name.substr(0, name.find('.')) : name;
      const bool is_hash = key.size() == checksum_size &&
                           key.find_first_not_of("0123456789abcdef") == std::string::npos;
      struct stat status {};
      if (!is_hash || stat(file.c_str(), &status) != 0) continue;
      // A campaign reads its arrays for as long as it runs.
      const bool is_spare = is_array && std::time(nullptr) - status.st_mtime > seconds_in_a_day;
      if (!is_spare && key.substr(0, 2) != part.filename()) continue;
      entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, status.st_size, file});
    }
  }
  return entries;
}

}  // namespace

Integer default_cache_limit() {
  return read_byte_count(environment("TILESMITH_CACHE_LIMIT", "2GiB"), {"TILESMITH_CACHE_LIMIT"});
}

std::optional<Compilation> CompileCache::find(const std::string& key) const {
  const std::optional<std::string> bytes = try_read_file(entry(key));
  if (!bytes || bytes->size() < checksum_size) return std::nullopt;
  const std::string_view payload = std::string_view(*bytes).substr(checksum_size);
  if (!bytes->starts_with(checksum(key, payload))) return std::nullopt;
  utimensat(AT_FDCWD, entry(key).c_str(), nullptr, 0);
  try {
    return unpack(payload).get<Compilation>();
  } catch (const Json::exception&) {
    return std::nullopt;  // Another version of tilesmith wrote it.
  }
}

bool CompileCache::contains(const std::string& key) const { return is_there(entry(key)); }

bool CompileCache::store(const std::string& key, const Compilation& compilation) {
  const std::string payload = pack(compilation);
  std::error_code ignored;
  std::filesystem::create_directories(entry(key).parent_path(), ignored);
  try {
    replace_file(entry(key), checksum(key, payload) + payload);
    room_ -= std::ssize(payload) + Integer{checksum_size};
    return true;
  } catch (const JobError&) {
    return false;
  }
}

// It leaves a tenth free, so that the folder is seldom listed.
void CompileCache::trim() try {
  const Integer tenth = limit_ / 10;
  if (room_ >= 0 || room_.exchange(tenth) >= 0) return;
  std::vector<Entry> entries = entries_in(folder_);
  std::ranges::sort(entries, std::greater(), &Entry::used_at);
  Integer total = 0;
  for (const Entry& each : entries) {
    total += each.bytes;
    if (total > limit_ - tenth) std::remove(each.path.c_str());
  }
} catch (const fs::filesystem_error&) {
  // Someone is deleting the folder.
}

}  // namespace tilesmith
