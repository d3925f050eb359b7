#include "tests/common/sandbox.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstdlib>

#include "support/files.hpp"

namespace tilesmith::test {

namespace fs = std::filesystem;

Sandbox::Sandbox() {
  std::string pattern = fs::temp_directory_path() / "tilesmith-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw JobError("cannot create " + pattern);
  folder_ = pattern;
}

Sandbox::~Sandbox() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Sandbox::write(const std::string& name, std::string_view contents) const {
  fs::create_directories((folder_ / name).parent_path());
  replace_file(path(name), contents);
  return path(name);
}

std::string Sandbox::read(const std::string& name) const { return read_file(path(name)); }

// A file .env in the folder is read before each command.
Result Sandbox::run(const std::string& command) const {
  const std::string build = shell_quoted(fs::read_symlink("/proc/self/exe").parent_path());
  const std::string script = fmt::format(
      "cd {0} && unset TILESMITH_DB TILESMITH_DEVICE && "
      "export PATH={1}:\"$PATH\" TILESMITH_CACHE={1}/test-cache && "
      "if [ -e .env ]; then . ./.env; fi && ({2}\n) </dev/null >.out 2>.err",
      shell_quoted(folder_), build, command);
  // NOLINTNEXTLINE(bugprone-command-processor): tests type commands as users do.
  const int status = std::system(script.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read(".out"),
          read(".err")};
}

std::string source_path(const std::string& name) {
  const char* moved = std::getenv("TILESMITH_SOURCE");
  return fs::absolute(moved != nullptr ? moved : TILESMITH_SOURCE) / name;
}

std::string shell_quoted(const std::string& word) {
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return text + "'";
}

}  // namespace tilesmith::test
