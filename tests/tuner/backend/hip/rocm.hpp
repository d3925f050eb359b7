// Where the tests find ROCm: the machine's own, or else the parts that scripts/install-rocm gets.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "tests/common/sandbox.hpp"

namespace tilesmith::test::rocm {

inline std::string path() {
  const char* given = std::getenv("ROCM_PATH");
  std::string own = given != nullptr ? given : "/opt/rocm";
  if (std::filesystem::exists(own + "/include/hip")) return own;
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "rocm";
}

inline bool has(const char* file) { return std::filesystem::exists(path() + "/" + file); }

// Words of a compiler's command line.
inline std::string include_flags() {
  return "-D__HIP_PLATFORM_AMD__ -isystem " + shell_quoted(path() + "/include") + " ";
}

inline std::string link_flags(const std::string& root) {
  const std::string folder = shell_quoted(root + "/lib");
  return "-L" + folder + " -Wl,-rpath," + folder + " -lamdhip64 ";
}

}  // namespace tilesmith::test::rocm
