#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "generator/manifest/library_headers.hpp"
#include "runtime/shared_library.hpp"
#include "support/environment.hpp"
#include "tuner/backend/cuda/cuda.hpp"

namespace tilesmith {
namespace {

// 12040 for CUDA 12.4, and 0 with no driver. Asking does not start the driver.
int driver_version() {
  int version = 0;
  if (void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL)) {
    runtime::find_function<int(int*)>(driver, "cuDriverGetVersion")(&version);
  }
  return version;
}

}  // namespace

// Within a major release, an older driver runs a newer toolkit's cubins.
std::string driver_objection(int major) {
  static const int driver = driver_version();
  if (driver == 0 || driver / 1000 >= major) return "";
  return fmt::format("needs a driver for CUDA {}{}, and this one is for CUDA {}.{}", major,
                     major == 13 ? " (580 or later)" : "", driver / 1000, driver % 1000 / 10);
}

std::vector<std::string> toolkit_library_paths(const std::string& stem,
                                               std::initializer_list<int> majors) {
  const std::string root = toolkit_folder();
  std::vector<std::string> folders{root + "/lib64/", root + "/lib/"};
  folders.insert(environment("CUDA_HOME").empty() ? folders.begin() : folders.end(), "");
  std::istringstream others(environment("TILESMITH_CUDA_LIBRARIES"));
  for (std::string folder; std::getline(others, folder, ':');) folders.push_back(folder + "/");
  std::vector<std::string> paths;
  for (const std::string& folder : folders) {
    for (const int major : majors) paths.push_back(fmt::format("{}{}.so.{}", folder, stem, major));
  }
  std::ranges::stable_partition(paths, [](const std::string& path) {
    return driver_objection(std::stoi(path.substr(path.rfind('.') + 1))).empty();
  });
  return paths;
}

void* open_toolkit_library(const std::string& stem, std::initializer_list<int> majors) {
  for (const std::string& path : toolkit_library_paths(stem, majors)) {
    if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw runtime::Unavailable(
      fmt::format("cannot load {}.so.{}: install the CUDA toolkit, or point CUDA_HOME at it", stem,
                  fmt::join(majors, " or .")));
}

}  // namespace tilesmith
