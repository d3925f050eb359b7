#include "tuner/backend/paths.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <set>

#include "db/paths.hpp"
#include "support/files.hpp"

namespace tilesmith {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t shortest_folder = 4;  // Machine code could hold a shorter one by chance.

// Where `old` starts a path and ends with a folder of it.
void replace_folder(std::string& bytes, const std::string& old, const std::string& replacement) {
  for (std::size_t at = 0; (at = bytes.find(old, at)) != std::string::npos; ++at) {
    const char next = bytes[at + old.size()];
    if (next == '/' || next == '\0' || next == '"') bytes.replace(at, old.size(), replacement);
  }
}

// PTX spells a string as a list of numbers.
std::string as_numbers(const std::string& text) {
  return fmt::format("{{{}", fmt::join(std::vector<unsigned char>(text.begin(), text.end()), ", "));
}

// As given, and as a compiler may have resolved them.
auto spellings_of(const std::vector<std::string>& folders) {
  std::set<std::string, std::greater<>> spellings;  // A folder comes before those that it lies in.
  for (const fs::path folder : folders) {
    std::error_code absent;
    for (std::string each :
         {folder, fs::absolute(folder).lexically_normal(), fs::canonical(folder, absent)}) {
      each.erase(each.find_last_not_of('/') + 1);
      if (each.starts_with('/') && each.size() >= shortest_folder) spellings.insert(each);
    }
  }
  return spellings;
}

}  // namespace

std::string flags_without_paths(const std::string& flags) {
  const std::string shown = db::without_folders(flags, /*only_local=*/true);
  return shown == flags ? flags : fmt::format("{} ({:.8})", shown, content_hash(flags));
}

Compilation without_folders(Compilation compilation, const std::vector<std::string>& folders) {
  for (const std::string& folder : spellings_of(folders)) {
    const std::string here = "." + std::string(folder.size() - 1, '/');
    replace_folder(compilation.image, folder, here);
    const std::string numbers = as_numbers(folder + "/");
    boost::replace_all(compilation.image, numbers,
                       fmt::format("{:{}}", as_numbers(here + "/"), numbers.size()));
    boost::replace_all(compilation.log, folder + "/", "");
  }
  compilation.log = db::without_folders(compilation.log, /*only_local=*/true);
  return compilation;
}

}  // namespace tilesmith
