#include "tuner/cli/output.hpp"

#include <fmt/format.h>

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "support/files.hpp"
#include "support/printable.hpp"

namespace tilesmith {

bool is_standard_output(const std::string& path) {
  struct stat file {};
  struct stat ours {};
  return stat(path.c_str(), &file) == 0 && fstat(STDOUT_FILENO, &ours) == 0 &&
         file.st_dev == ours.st_dev && file.st_ino == ours.st_ino;
}

void print_text(const std::string& text) { fmt::print("{}", text); }

void print(const std::vector<Row>& rows, Format format) { print_text(render(rows, format)); }

// fmt::print would throw if the log cannot be written, even from within SQLite's wait for a lock.
void warn(const std::string& message) {
  std::fputs(fmt::format("tilesmith: {}\n", printable(message)).c_str(), stderr);
}

Reporter& warnings() {
  static struct : Reporter {
    void note(const std::string& line) override { tilesmith::warn(line); }
    void warn(const std::string& line) override { tilesmith::warn(line); }
  } reporter;
  return reporter;
}

void write_output(const std::string& path, const std::string& text, const std::string& remark) {
  if (path.empty() || path == "-") return print_text(text);
  replace_file(path, text);
  warn("wrote " + path + remark);
}

}  // namespace tilesmith
