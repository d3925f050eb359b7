// The compilers that users would put an exported header through.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "tests/common/sandbox.hpp"

namespace tilesmith::test::toolchain {

inline std::string cuda_home() {
  const char* given = std::getenv("CUDA_HOME");
  return given != nullptr ? given : "/usr/local/cuda";
}

inline bool cuda_has(const char* file) { return std::filesystem::exists(cuda_home() + "/" + file); }

// Each is the start of a command line.
inline std::string cxx() { return "${CXX:-g++} -std=c++17 -Wall -Wextra -Werror -pthread -I. "; }

inline std::string cxx_with_cuda() {
  return cxx() + "-isystem " + shell_quoted(cuda_home() + "/include") + " ";
}

inline std::string nvcc() {
  return shell_quoted(cuda_home() + "/bin/nvcc") +
         " -std=c++17 -x cu -Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror -I. ";
}

// A file under tests/, as a word of a command line.
inline std::string input(const std::string& name) {
  return shell_quoted(source_path("tests/" + name)) + " ";
}

}  // namespace tilesmith::test::toolchain
