// The part of HIP that launching needs, as ROCm 6 and later have it. It is declared here so that no
// ROCm is needed to build. The tests compare every layout and constant with ROCm's headers.
#pragma once

#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <string>

#include "runtime/gpu_driver.hpp"

namespace tilesmith::runtime::hip {

using namespace gpu;

// Opens a library of ROCm: the one that the program has loaded already, since two runtimes would
// not share streams, or else the first under $ROCM_PATH, on the loader's path or under /opt/rocm.
inline void* open_rocm_library(const std::string& stem,
                               std::initializer_list<const char*> suffixes = {".7", ".6", ""}) {
  std::string why = "install ROCm 6 or later, or point ROCM_PATH at it";
  const auto open = [&](const std::string& folder, int flags) -> void* {
    for (const char* suffix : suffixes) {
      const std::string path = folder + stem + ".so" + suffix;
      if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | flags)) return library;
      if (!folder.empty() && access(path.c_str(), F_OK) == 0) why = dlerror();
    }
    return nullptr;
  };
  const char* root = std::getenv("ROCM_PATH");
  void* library = open("", RTLD_NOLOAD);
  if (library == nullptr && root != nullptr) library = open(root + std::string("/lib/"), 0);
  if (library == nullptr) library = open("", 0);
  if (library == nullptr) library = open("/opt/rocm/lib/", 0);
  if (library != nullptr) return library;
  throw Unavailable("cannot load " + stem + ": " + why);
}

// Its layout is fixed by the symbol's name, whereas attributes' numbers differ between releases.
struct alignas(8) Properties {
  std::array<char, 256> name;
  std::array<int, 33> unused_first;
  int multiprocessor_count;
  int has_watchdog;
  int integrated;
  std::array<int, 54> unused_second;
  int l2_cache_bytes;
  std::array<int, 135> unused_third;
  std::array<char, 256> target;  // "gfx90a:sramecc+:xnack-"
  std::array<int, 14> unused_last;
};

struct Driver {
  void* const library = open_rocm_library("libamdhip64");
  TILESMITH_IMPORT(init, hipInit, unsigned);
  TILESMITH_IMPORT(error_string, hipDrvGetErrorString, int, const char**);
  TILESMITH_IMPORT(current_device, hipGetDevice, int*);
  TILESMITH_IMPORT(properties, hipGetDevicePropertiesR0600, Properties*, int);
  TILESMITH_IMPORT(exchange_capture_mode, hipThreadExchangeStreamCaptureMode, CaptureMode*);
  TILESMITH_IMPORT(capture_info, hipStreamGetCaptureInfo_v2, Handle, CaptureStatus*,
                   unsigned long long*, Handle*, const Handle**, std::size_t*);
  TILESMITH_IMPORT(create_user_object, hipUserObjectCreate, Handle*, void*, void (*)(void*),
                   unsigned, unsigned);
  TILESMITH_IMPORT(retain_user_object, hipGraphRetainUserObject, Handle, Handle, unsigned,
                   unsigned);
  TILESMITH_IMPORT(load_module, hipModuleLoadData, Handle*, const void*);
  TILESMITH_IMPORT(unload_module, hipModuleUnload, Handle);
  TILESMITH_IMPORT(module_function, hipModuleGetFunction, Handle*, Handle, const char*);
  TILESMITH_IMPORT(module_global, hipModuleGetGlobal, Address*, std::size_t*, Handle, const char*);
  TILESMITH_IMPORT(launch, hipModuleLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned,
                   unsigned, unsigned, unsigned, Handle, void**, void**);
  TILESMITH_IMPORT(launch_cooperative, hipModuleLaunchCooperativeKernel, Handle, unsigned, unsigned,
                   unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**);
  TILESMITH_IMPORT(resident_blocks, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, int*,
                   Handle, int, std::size_t);
  TILESMITH_IMPORT(fill, hipMemsetAsync, Address, int, std::size_t, Handle);
  TILESMITH_IMPORT(fill_words, hipMemsetD32Async, Address, int, std::size_t, Handle);
  TILESMITH_IMPORT(copy, hipMemcpyDtoDAsync, Address, Address, std::size_t, Handle);
  TILESMITH_IMPORT(create_texture, hipTexObjectCreate, std::uint64_t*, const PitchedResource*,
                   const TextureDescription*, const void*);
  TILESMITH_IMPORT(destroy_texture, hipTexObjectDestroy, std::uint64_t);

  std::string describe(int result) const {
    const char* text = nullptr;
    error_string(result, &text);
    return text != nullptr ? text : "HIP error " + std::to_string(result);
  }

  Driver() {
    if (const int result = init(0); result != 0) throw Unavailable("HIP: " + describe(result));
  }
};

inline const Driver& driver() { return loaded<Driver>(); }

inline void check(int result, const char* doing) { gpu::check<Driver>(result, doing); }

inline Properties properties(int device) {
  Properties result{};
  check(driver().properties(&result, device), "querying the device");
  return result;
}

// The target's features are left off: a binary that names none runs under any setting of them.
inline DeviceIdentity identify(const Properties& device) {
  const std::string target = device.target.data();
  return {device.name.data(), target.substr(0, target.find(':')), device.multiprocessor_count};
}

}  // namespace tilesmith::runtime::hip
