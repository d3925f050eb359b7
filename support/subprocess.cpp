#include "support/subprocess.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <cstring>
#include <filesystem>

#include "support/error.hpp"
#include "support/lists.hpp"

namespace tilesmith {

ToolOutput run_tool(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): $CXX may be several words.
  std::FILE* pipe = popen(("exec 2>&1; " + command).c_str(), "r");
  if (pipe == nullptr) return {-1, "cannot start a shell"};
  std::string text;
  std::array<char, 4096> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), pipe)) {
    text.append(chunk.data(), count);
  }
  const int status = pclose(pipe);
  if (WIFSIGNALED(status)) text += strsignal(WTERMSIG(status));
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, text};
}

std::string shell_word(const std::string& text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+=.,:/").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return text;
  return "'" + boost::replace_all_copy(text, "'", R"('\'')") + "'";
}

std::string shell_words(const std::vector<std::string>& words) {
  return fmt::format("{}", fmt::join(transformed(words, shell_word), " "));
}

AnonymousFile::AnonymousFile(std::string_view contents) : file_(std::tmpfile(), std::fclose) {
  if (!file_ || std::fwrite(contents.data(), 1, contents.size(), file_.get()) != contents.size() ||
      std::fflush(file_.get()) != 0) {
    throw JobError("cannot write a temporary file: {}", std::strerror(errno));
  }
}

std::string AnonymousFile::path() const {
  return fmt::format("/proc/self/fd/{}", fileno(file_.get()));
}

TemporaryFolder::TemporaryFolder()
    : path_(absolute(std::filesystem::temp_directory_path()) / "tilesmith-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) {
    throw JobError("cannot make the folder {}: point TMPDIR at one that can be written", path_);
  }
  // A batch system signals every process of a job, and a dying tool may still add a file.
  const std::string start = "trap '' HUP INT TERM; exec setsid sh -c ";
  const std::string remove = R"(read -r _; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; })";
  // NOLINTNEXTLINE(bugprone-command-processor): each word is quoted.
  remover_.reset(popen((start + shell_words({remove, path_})).c_str(), "we"));
  if (remover_) return;
  rmdir(path_.c_str());
  throw JobError("cannot start a shell");
}

}  // namespace tilesmith
