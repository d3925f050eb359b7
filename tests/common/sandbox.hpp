// A scratch folder in which a test writes files and runs commands as a user would.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tilesmith::test {

struct Result {
  int status = 0;
  std::string out;
  std::string err;
};

class Sandbox {
 public:
  Sandbox();
  ~Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;

  std::string path(const std::string& name) const { return folder_ / name; }

  // Returns the file's path.
  std::string write(const std::string& name, std::string_view contents) const;
  std::string read(const std::string& name) const;

  // A shell command, in the folder, with this build's `tilesmith` on the PATH. All sandboxes share
  // one compile cache, in the build folder.
  Result run(const std::string& command) const;

 private:
  std::filesystem::path folder_;
};

// A file of the source tree. $TILESMITH_SOURCE says where that is, if it has moved since the build.
std::string source_path(const std::string& name);

std::string shell_quoted(const std::string& word);

}  // namespace tilesmith::test
