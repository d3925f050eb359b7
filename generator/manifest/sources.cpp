#include "generator/manifest/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>
#include <sstream>

#include "generator/manifest/cpp/reader.hpp"
#include "generator/manifest/cpp_text.hpp"
#include "generator/manifest/library_headers.hpp"
#include "generator/manifest/yaml.hpp"
#include "support/files.hpp"

namespace tilesmith {
namespace {

// A header with no `#pragma once` is put in place at each include, which can multiply without end.
constexpr std::size_t most_source_mebibytes = 64;
constexpr int most_includes = 10'000;

// Comments do not count, nor does an operation's list of families: adding a family leaves the
// others' results current.
std::string manifest_fingerprint(const Yaml& manifest) {
  std::string text;
  for (const auto& [key, value] : manifest.entries()) {
    if (key != "families") text += key + "=" + value.canonical();
  }
  return "manifest-" + content_hash(text);
}

// Without reading the user's, which may be past every limit.
bool is_includable(const std::string& path) {
  if (is_builtin(path)) return try_read_file(path).has_value();
  return is_there(path) && !std::filesystem::is_directory(path);
}

struct SourceFile {
  std::string path;
  std::string name;  // For messages and __FILE__. It says nothing of where the project lies.
};

SourceFile named(const std::string& path, const std::filesystem::path& name) {
  if (is_builtin(path)) return {path, path};
  return {path, name.is_absolute() ? name.filename() : name};
}

std::optional<SourceFile> locate(const SourceFile& from, const std::string& operand,
                                 const std::vector<std::string>& folders) {
  const std::string name = header_name(operand);
  if (name.empty()) return std::nullopt;
  const bool quoted = operand.starts_with('"');
  std::vector<SourceFile> places;
  if (quoted) places.push_back({beside(from.path, name), beside(from.name, name)});
  for (const std::string& folder : folders) places.push_back({beside(folder + "/", name), name});
  if (quoted)
    places.insert(places.end(), {{builtin("templates/include/" + name)}, {builtin(name)}});
  for (const SourceFile& place : places) {
    if (is_includable(place.path)) return named(place.path, place.name);
  }
  return std::nullopt;
}

class Inliner {
 public:
  Inliner(SourceFiles& files, const std::vector<std::string>& folders)
      : files_(files), folders_(folders) {}

  std::string expand(const SourceFile& file, const std::string& raw, bool conditional) {
    const std::string& path = file.path;
    if (finished_.contains(path)) return "";
    if (raw.find('\0') != std::string::npos) throw InputError({path}, "save the file as UTF-8");
    const std::string text = normalized(raw);
    const std::string fingerprint = content_hash(text);
    files_[recorded_path(path)] = fingerprint;
    if (std::ranges::count(open_, path) > 0) return "";
    open_.push_back(path);
    std::string result = line_marker(1, file.name);
    bool once = false;
    int depth = 0;
    int number = 1;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line); ++number) {
      const auto [keyword, name, rest, span] = read_directive(line);
      depth += keyword.starts_with("if") ? 1 : keyword == "endif" ? -1 : 0;
      if (keyword == "pragma" && name == "once") {
        once = true;
        result += '\n';
      } else if (const auto found =
                     keyword == "include" ? locate(file, rest, folders_) : std::nullopt) {
        result += expand(*found, included(found->path, {path, number}), conditional || depth > 0);
        result += line_marker(number + 1, file.name);
      } else {
        result += line + '\n';
        // A branch that is not taken hides the markers of the includes inside it.
        const bool ends_branch = keyword.starts_with("el") || keyword == "endif";
        if (ends_branch && !line.ends_with('\\')) result += line_marker(number + 1, file.name);
      }
    }
    open_.pop_back();
    if (!once) return result;
    if (!conditional) finished_.insert(path);
    return fmt::format("#ifndef TILESMITH_{0}\n#define TILESMITH_{0}\n{1}#endif\n", fingerprint,
                       result);
  }

 private:
  std::string included(const std::string& path, const Location& where) {
    if (finished_.contains(path)) return "";
    std::string text = read_text_file(path, most_source_mebibytes, where);
    bytes_ += text.size();
    ++includes_;
    if (includes_ <= most_includes && bytes_ <= most_source_mebibytes << 20) return text;
    throw InputError(where,
                     "the template has more than {} includes, or {} MiB of "
                     "them; give each header a #pragma once",
                     most_includes, most_source_mebibytes);
  }

  static std::string line_marker(int line, const std::string& path) {
    return fmt::format("#line {} {}\n", line, cpp_string(path));
  }

  SourceFiles& files_;
  const std::vector<std::string>& folders_;
  std::vector<std::string> open_;
  std::set<std::string> finished_;  // Have `#pragma once`, and were included under no condition.
  std::size_t bytes_ = 0;
  int includes_ = 0;
};

std::optional<std::string> current_fingerprint(const std::string& path, const std::string& old) {
  if (auto fingerprint = header_fingerprint(path, old)) return fingerprint;
  const std::optional<std::string> text = try_read_file(path);
  if (!text) return std::nullopt;
  if (old.starts_with("data-")) return "data-" + content_hash(*text);
  if (!old.starts_with("manifest-")) return content_hash(normalized(*text));
  try {
    return manifest_fingerprint(Yaml::load(path));
  } catch (const InputError&) {
    return "malformed";
  }
}

}  // namespace

std::string recorded_path(const std::string& path) {
  return is_builtin(path) ? path : std::filesystem::absolute(path).lexically_normal().string();
}

std::string normalized(std::string text) {
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::erase(text, '\r');
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

Yaml load_manifest(const std::string& path, const Location& named_at, SourceFiles& files) {
  Yaml manifest = Yaml::load(path, named_at);
  files[recorded_path(path)] = manifest_fingerprint(manifest);
  return manifest;
}

std::string load_template(const std::string& path, const Location& named_at, SourceFiles& files,
                          const std::vector<std::string>& folders) {
  return Inliner(files, folders)
      .expand(named(path, recorded_path(path)),
              read_text_file(path, most_source_mebibytes, named_at), false);
}

std::string load_data(const std::string& path, const Location& named_at, SourceFiles& files) {
  std::string bytes = read_file(path, named_at);
  files[recorded_path(path)] = "data-" + content_hash(bytes);
  return bytes;
}

std::string combined_hash(const SourceFiles& files) {
  std::multiset<std::string> fingerprints;
  for (const auto& [path, fingerprint] : files) {
    // Headers go by their names too, or two that swapped contents would pass for unchanged.
    const bool manifest = fingerprint.starts_with("manifest-");
    fingerprints.insert(fingerprint + (manifest ? "" : path.substr(path.rfind('/') + 1)));
  }
  return content_hash(fmt::format("{}", fmt::join(fingerprints, " ")));
}

std::string user_hash(SourceFiles files) {
  std::erase_if(files, [](const auto& file) { return is_builtin(file.first); });
  return combined_hash(files);
}

DriftReport find_drift(const SourceFiles& recorded) {
  DriftReport worst;
  for (const auto& [path, fingerprint] : recorded) {
    const auto current = current_fingerprint(path, fingerprint);
    if (current == fingerprint) continue;
    const Drift drift = is_builtin(path) ? Drift::builtin_changed
                        : current        ? Drift::user_file_edited
                                         : Drift::user_file_missing;
    if (drift > worst.drift) worst = {drift, path};
  }
  return worst;
}

}  // namespace tilesmith
