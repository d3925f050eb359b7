// Runs a compiler, or another tool that is a program of its own.
#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tilesmith {

struct ToolOutput {
  int status = 0;    // -1 if it did not exit by itself.
  std::string text;  // Standard output and error together.

  bool succeeded() const { return status == 0; }
  bool mentions(std::string_view words) const { return text.find(words) != std::string::npos; }
};

// `command` goes to the shell, so whatever a user wrote must come through shell_words.
ToolOutput run_tool(const std::string& command);

// `text` as one word for a shell, in which nothing is expanded.
std::string shell_word(const std::string& text);
std::string shell_words(const std::vector<std::string>& words);

// A file with no name in any folder, so that a killed tool leaves nothing behind. Tools inherit it.
class AnonymousFile {
 public:
  explicit AnonymousFile(std::string_view contents = {});

  std::string path() const;

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

// A folder under $TMPDIR that only its user can enter. A process in a session of its own removes it
// once the pipe to that closes, so it goes even if this process is killed. Throws JobError.
class TemporaryFolder {
 public:
  TemporaryFolder();

  const std::string& path() const { return path_; }
  std::string file(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> remover_{nullptr, pclose};
};

}  // namespace tilesmith
