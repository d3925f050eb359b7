#include "tuner/cli/output.hpp"

#include <fmt/format.h>

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "db/queries.hpp"
#include "support/data_file.hpp"
#include "support/error.hpp"
#include "support/printable.hpp"

namespace tilesmith {
namespace {

namespace fs = std::filesystem;

bool is_among(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace

void check_output(const std::string& path, const std::vector<std::string>& files) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent) || is_stream(path)) return;
  const Contents contents = map_file(path);
  const std::string_view bytes = contents.bytes;
  const auto written_by = [&](const std::string& command) {
    return bytes.starts_with("// ") &&
           bytes.substr(0, bytes.find('\n')).find("written by `tilesmith " + command) != bytes.npos;
  };
  const auto refuse = [&](const char* what) {
    throw InputError(
        {}, fmt::format("the output would overwrite {}{}; remove it first if you mean that", what,
                        path));
  };
  if (bytes.starts_with("SQLite format")) refuse("the database ");
  if (written_by("export")) return;
  for (const std::string& file : files) {
    if (fs::equivalent(path, file, absent)) refuse("");
  }
  if (bytes.empty() || written_by("compile")) return;
  const std::string extension = extension_of(fs::canonical(path));
  if (is_among(extension, {".yaml", ".yml", ".json"})) refuse("the manifest ");
  const bool is_cpp = is_among(
      extension, {".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".c", ".cc", ".cpp", ".cxx"});
  const bool has_code = is_cpp && bytes.find_first_of("#;{,") != bytes.npos;
  if (has_code || is_among(extension, {".cu", ".cuh", ".hip", ".cl", ".py"})) refuse("the source ");
}

void check_output(const std::string& path, const db::Connection& database) {
  std::vector<std::string> files;
  for (db::Statement sources = database.query("SELECT hash FROM sources"); sources.step();) {
    for (const auto& file : db::source(database, sources.text()).files) files.push_back(file.first);
  }
  check_output(path, files);
}

bool is_standard_output(const std::string& path) {
  struct stat file {};
  struct stat ours {};
  return stat(path.c_str(), &file) == 0 && fstat(STDOUT_FILENO, &ours) == 0 &&
         file.st_dev == ours.st_dev && file.st_ino == ours.st_ino;
}

std::size_t print(const RowSource& rows, Format format) {
  std::size_t count = 0;
  const auto counted = [&](const auto& visit) {
    count = 0;
    rows([&](const Row& row) {
      ++count;
      visit(row);
    });
  };
  render(counted, format, [](const std::string& text) { fmt::print("{}", text); });
  return count;
}

void print(const std::vector<Row>& rows, Format format) { print(source_of(rows), format); }

// fmt::print would throw if the log cannot be written, even from within SQLite's wait for a lock.
void warn(const std::string& message) {
  std::fputs(fmt::format("tilesmith: {}\n", printable(message)).c_str(), stderr);
}

}  // namespace tilesmith
