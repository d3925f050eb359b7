#include "tuner/backend/paths.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "support/files.hpp"

namespace tilesmith {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t shortest_folder = 4;  // Machine code could hold a shorter one by chance.

// "/usr/x" and "-I/usr/x" have one at their first slash; "a/b", "a /b/c" and "//x/y" have none.
bool starts_path(const std::string& text, std::size_t slash) {
  const std::size_t word = slash == 0 ? 0 : text.find_last_of(" \t\n\"'`(<[=,:", slash - 1) + 1;
  if (word < slash && (text[word] != '-' || text.find('/', word) < slash)) return false;
  const std::size_t next = text.find_first_of("/ \n", slash + 1);
  if (next == std::string::npos || next == slash + 1 || text[next] != '/') return false;
  std::error_code absent;
  return word < slash || fs::is_directory(text.substr(slash, next - slash), absent);
}

// Where `old` starts a path and ends with a folder of it.
void replace_folder(std::string& bytes, const std::string& old, const std::string& replacement) {
  for (std::size_t at = 0; (at = bytes.find(old, at)) != std::string::npos; ++at) {
    const char next = bytes[at + old.size()];
    if (next == '/' || next == '\0' || next == '"') bytes.replace(at, old.size(), replacement);
  }
}

void replace_all(std::string& text, const std::string& old, const std::string& replacement) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos;
       at += replacement.size()) {
    text.replace(at, old.size(), replacement);
  }
}

// PTX spells a string as a list of numbers.
std::string as_numbers(const std::string& text) {
  return fmt::format("{{{}", fmt::join(std::vector<unsigned char>(text.begin(), text.end()), ", "));
}

// As given, and as a compiler may have resolved them.
std::vector<std::string> spellings_of(const std::vector<std::string>& folders) {
  std::vector<std::string> spellings;
  for (const fs::path folder : folders) {
    std::error_code absent;
    for (std::string each :
         {folder, fs::absolute(folder).lexically_normal(), fs::canonical(folder, absent)}) {
      each.erase(each.find_last_not_of('/') + 1);
      if (each.starts_with('/') && each.size() >= shortest_folder) spellings.push_back(each);
    }
  }
  // A folder comes before those that it lies in.
  std::ranges::sort(spellings, std::greater());
  spellings.erase(std::unique(spellings.begin(), spellings.end()), spellings.end());
  return spellings;
}

}  // namespace

std::string without_paths(const std::string& text) {
  std::string result;
  std::size_t copied = 0;
  for (std::size_t at = 0; (at = text.find('/', at)) != std::string::npos; ++at) {
    if (!starts_path(text, at)) continue;
    result += text.substr(copied, at - copied);
    at = text.rfind('/', text.find_first_of(" \t\n\"'`()<>[],:", at));
    copied = at + 1;
  }
  return result + text.substr(copied);
}

std::string flags_without_paths(const std::string& flags) {
  const std::string shown = without_paths(flags);
  return shown == flags ? flags : fmt::format("{} ({:.8})", shown, content_hash(flags));
}

Compilation without_folders(Compilation compilation, const std::vector<std::string>& folders) {
  for (const std::string& folder : spellings_of(folders)) {
    const std::string here = "." + std::string(folder.size() - 1, '/');
    replace_folder(compilation.image, folder, here);
    const std::string numbers = as_numbers(folder + "/");
    replace_all(compilation.image, numbers,
                fmt::format("{:{}}", as_numbers(here + "/"), numbers.size()));
    replace_all(compilation.log, folder + "/", "");
  }
  compilation.log = without_paths(compilation.log);
  return compilation;
}

}  // namespace tilesmith
