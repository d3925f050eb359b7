// The files that a result depends on, and whether they have changed since it was measured.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/error.hpp"

namespace tilesmith {

class Yaml;

// A fingerprint for each file, by its absolute or built-in path.
using SourceFiles = std::map<std::string, std::string>;

// A file's key in SourceFiles.
std::string recorded_path(const std::string& path);

// The same text however an editor saved it.
std::string normalized(std::string text);

// Loads a manifest and notes it in `files`.
Yaml load_manifest(const std::string& path, const Location& named_at, SourceFiles& files);

// A template with its quoted includes put in place, so that one text is all that a compiler needs.
// An include is looked for beside its file, in `folders`, then among tilesmith's device headers;
// any other is left to the compiler. Notes each file in `files`.
std::string load_template(const std::string& path, const Location& named_at, SourceFiles& files,
                          const std::vector<std::string>& folders = {});

// Reads a file in which every byte counts, and notes it in `files`.
std::string load_data(const std::string& path, const Location& named_at, SourceFiles& files);

// Of the contents alone, so that a moved checkout keeps its results.
std::string combined_hash(const SourceFiles& files);

// The same, of users' files only, so that an upgrade leaves it as it is.
std::string user_hash(SourceFiles files);

// In order of gravity.
enum class Drift { none, user_file_missing, builtin_changed, other_contract, user_file_edited };

struct DriftReport {
  Drift drift = Drift::none;
  std::string file;
};

DriftReport find_drift(const SourceFiles& recorded);

}  // namespace tilesmith
