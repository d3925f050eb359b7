// Compiled binaries on disk, each under the hash of everything that decided it. Any number of
// processes may share the folder, and deleting it loses nothing but time.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "tuner/backend.hpp"

namespace tilesmith {

// $TILESMITH_CACHE, or tilesmith/ in the user's cache folder.
std::filesystem::path default_cache_folder();

class CompileCache {
 public:
  explicit CompileCache(std::filesystem::path folder = default_cache_folder())
      : folder_(std::move(folder)) {}

  // A damaged entry counts as absent.
  std::optional<Compilation> find(const std::string& key) const;

  // Without reading it.
  bool contains(const std::string& key) const;

  // Returns false if the folder cannot be written.
  bool store(const std::string& key, const Compilation& compilation) const;

 private:
  std::filesystem::path entry(const std::string& key) const {
    return folder_ / key.substr(0, 2) / key;
  }

  std::filesystem::path folder_;
};

}  // namespace tilesmith
