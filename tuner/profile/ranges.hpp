// Named ranges on a profiler's timeline: ROCTX's on AMD, and NVTX's elsewhere.
#pragma once

#include <functional>
#include <string>

#include "runtime/hip_driver.hpp"
#include "tuner/backend/cuda/cuda.hpp"

namespace tilesmith {

class Ranges {
 public:
  explicit Ranges(bool amd) {
    if (amd) {
      load("roctx",
           [] { return runtime::hip::open_rocm_library("librocprofiler-sdk-roctx", {".1"}); });
      load("roctx", [] { return runtime::hip::open_rocm_library("libroctx64", {".4"}); });
    } else {
      load("nvtx", [] { return open_toolkit_library("libnvtx3interop", {1}); });
      load("nvtx", [] { return open_toolkit_library("libnvToolsExt", {1}); });
    }
  }

  bool available() const { return push_ != nullptr; }

  void around(const std::string& name, const std::function<void()>& work) const {
    if (available()) push_(name.c_str());
    work();
    if (available()) pop_();
  }

 private:
  // The first library that opens serves.
  void load(const std::string& prefix, void* (*open)()) {
    if (available()) return;
    try {
      void* library = open();
      pop_ = runtime::find_function<int()>(library, (prefix + "RangePop").c_str());
      push_ = runtime::find_function<int(const char*)>(library, (prefix + "RangePushA").c_str());
    } catch (const runtime::Unavailable&) {
      return;  // A profile without ranges still shows the kernels.
    }
  }

  int (*push_)(const char*) = nullptr;
  int (*pop_)() = nullptr;
};

}  // namespace tilesmith
