#include "db/paths.hpp"

#include <algorithm>
#include <filesystem>

#include "support/files.hpp"

namespace tilesmith::db {
namespace {

namespace fs = std::filesystem;

fs::path real(const fs::path& path) {
  std::error_code unreadable;
  const fs::path result = fs::weakly_canonical(path, unreadable);
  return unreadable ? path : result;
}

// If the database is a link, the link's: that is what a copy of the project takes along.
fs::path folder_of(const std::string& database) {
  return real(fs::absolute(database).parent_path());
}

std::ptrdiff_t steps_up(const fs::path& path) { return std::count(path.begin(), path.end(), ".."); }

// An absolute path may be that of the original of a project which has since been copied. The copy's
// own file is the one beside the database whose path ends most like it.
std::string adopted_path(const std::string& database, const std::string& path) {
  std::string stored = stored_path(database, path);
  if (!stored.starts_with("../")) return stored;
  for (std::size_t slash = 0; slash != std::string::npos; slash = path.find('/', slash + 1)) {
    std::string tail = path.substr(slash + 1);
    if (std::error_code absent; fs::exists(expected_path(database, tail), absent)) return tail;
  }
  return stored;
}

}  // namespace

// Links that lead to the project are followed, and those inside it are kept by name.
std::string stored_path(const std::string& database, const std::string& path) {
  const fs::path file = path;
  if (!file.is_absolute()) return path;
  const fs::path folder = folder_of(database);
  fs::path best = file.lexically_relative(folder);
  fs::path ancestor;
  for (const fs::path& part : file.parent_path()) {
    ancestor /= part;
    const fs::path way =
        (real(ancestor) / file.lexically_relative(ancestor)).lexically_relative(folder);
    if (steps_up(way) < steps_up(best)) best = way;
  }
  return is_builtin(best.string()) ? "." / best : best;
}

std::string expected_path(const std::string& database, const std::string& stored) {
  return (folder_of(database) / stored).lexically_normal();
}

std::string resolved_path(const std::string& database, const std::string& stored) {
  if (is_builtin(stored)) return stored;
  for (const fs::path& folder :
       {folder_of(database), real(fs::absolute(database)).parent_path(), fs::current_path()}) {
    const fs::path path = (folder / stored).lexically_normal();
    if (std::error_code absent; fs::exists(path, absent)) return path;
  }
  return expected_path(database, stored);
}

std::string without_folders(const std::string& text) {
  constexpr std::string_view separators = " \t\n\"'`(<[=,:";
  std::string result;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    const std::string_view word = std::string_view(text).substr(start, end - start);
    const std::size_t root = word.starts_with("-I/") || word.starts_with("-L/") ? 2 : 0;
    // A log quotes source too, with its divisions and comments.
    const std::string_view path = word.substr(root);
    const bool is_path =
        path.starts_with('/') && path.rfind('/') > 1 && path[1] != '/' && path[1] != '*';
    result += word.substr(0, root);
    result += is_path ? path.substr(path.rfind('/') + 1) : path;
    result += text.substr(end, 1);
    start = end + 1;
  }
  return result;
}

void define_path_functions(const Connection& connection) {
  connection.define("without_folders", without_folders);
  connection.define("adopted_path", [database = connection.path()](const std::string& path) {
    return adopted_path(database, path);
  });
}

}  // namespace tilesmith::db
