// Named ranges on a profiler's timeline: ROCTX's on AMD, and NVTX's elsewhere.
#pragma once

#include <array>
#include <cstdlib>
#include <functional>
#include <string>

#include "runtime/shared_library.hpp"

namespace tilesmith {

class Ranges {
 public:
  explicit Ranges(bool amd) {
    const char* home = std::getenv(amd ? "ROCM_PATH" : "CUDA_HOME");
    const std::string root = home != nullptr ? home : amd ? "/opt/rocm" : "/usr/local/cuda";
    const std::string prefix = amd ? "roctx" : "nvtx";
    for (const char* name : amd ? std::array{"librocprofiler-sdk-roctx.so.1", "libroctx64.so.4"}
                                : std::array{"libnvtx3interop.so.1", "libnvToolsExt.so.1"}) {
      for (const std::string& folder : {std::string(), root + "/lib64/", root + "/lib/"}) {
        void* library = dlopen((folder + name).c_str(), RTLD_NOW | RTLD_LOCAL);
        if (library == nullptr) continue;
        push_ = runtime::find_function<int(const char*)>(library, (prefix + "RangePushA").c_str());
        pop_ = runtime::find_function<int()>(library, (prefix + "RangePop").c_str());
        return;
      }
    }
  }

  bool available() const { return push_ != nullptr; }

  void around(const std::string& name, const std::function<void()>& work) const {
    if (available()) push_(name.c_str());
    work();
    if (available()) pop_();
  }

 private:
  int (*push_)(const char*) = nullptr;
  int (*pop_)() = nullptr;
};

}  // namespace tilesmith
