// Compiled binaries on disk, each under the hash of everything that decided it. Any number of
// processes may share the folder, and deleting it loses nothing but time.
#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>

#include "support/environment.hpp"
#include "tuner/backend/backend.hpp"

namespace tilesmith {

// $TILESMITH_CACHE_LIMIT, or 2 GiB.
Integer default_cache_limit();

class CompileCache {
 public:
  explicit CompileCache(std::filesystem::path folder = cache_folder(),
                        Integer limit = default_cache_limit())
      : folder_(std::move(folder)), limit_(limit) {}

  // A damaged entry counts as absent.
  std::optional<Compilation> find(const std::string& key) const;

  // Without reading it.
  bool contains(const std::string& key) const;

  // Returns false if the folder cannot be written.
  bool store(const std::string& key, const Compilation& compilation);

  // Removes the entries that were used longest ago, if what was stored may have passed the limit.
  void trim();

 private:
  std::filesystem::path entry(const std::string& key) const {
    return folder_ / key.substr(0, 2) / key;
  }

  std::filesystem::path folder_;
  Integer limit_;
  std::atomic<Integer> room_ = 0;  // What may be stored before the folder is looked at again.
};

}  // namespace tilesmith
