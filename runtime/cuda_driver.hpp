// The part of the CUDA 12 driver API that launching needs, declared here so that no toolkit is
// needed to build. The tests compare every layout and constant with cuda.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/gpu_driver.hpp"

namespace tilesmith::runtime::cuda {

using namespace gpu;

enum DeviceAttribute {
  multiprocessor_count = 16,
  integrated = 18,
  l2_cache_size = 38,
  compute_capability_major = 75,
  compute_capability_minor = 76,
};
enum FunctionAttribute { max_dynamic_shared_bytes = 8, non_portable_cluster_size = 14 };
enum LaunchAttributeId {
  cooperative_launch = 2,
  cluster_dimension = 4,
  programmatic_stream_serialization = 6
};

struct LaunchAttribute {
  LaunchAttributeId id;
  alignas(8) std::array<unsigned, 16> value;
};

struct LaunchConfig {
  Extent grid;
  Extent block;
  unsigned shared_bytes;
  Handle stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct Driver {
  void* const library = open_library({"libcuda.so.1"});
  TILESMITH_IMPORT(init, cuInit, unsigned);
  TILESMITH_IMPORT(error_string, cuGetErrorString, int, const char**);
  TILESMITH_IMPORT(device_get, cuDeviceGet, int*, int);
  TILESMITH_IMPORT(device_name, cuDeviceGetName, char*, int, int);
  TILESMITH_IMPORT(device_attribute, cuDeviceGetAttribute, int*, DeviceAttribute, int);
  TILESMITH_IMPORT(retain_primary_context, cuDevicePrimaryCtxRetain, Handle*, int);
  TILESMITH_IMPORT(get_context, cuCtxGetCurrent, Handle*);
  TILESMITH_IMPORT(set_context, cuCtxSetCurrent, Handle);
  TILESMITH_IMPORT(context_device, cuCtxGetDevice, int*);
  TILESMITH_IMPORT(context_id, cuCtxGetId, Handle, unsigned long long*);
  TILESMITH_IMPORT(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, CaptureMode*);
  TILESMITH_IMPORT(capture_info, cuStreamGetCaptureInfo_v2, Handle, CaptureStatus*,
                   unsigned long long*, Handle*, const Handle**, std::size_t*);
  TILESMITH_IMPORT(create_user_object, cuUserObjectCreate, Handle*, void*, void (*)(void*),
                   unsigned, unsigned);
  TILESMITH_IMPORT(retain_user_object, cuGraphRetainUserObject, Handle, Handle, unsigned, unsigned);
  TILESMITH_IMPORT(load_module, cuModuleLoadData, Handle*, const void*);
  TILESMITH_IMPORT(unload_module, cuModuleUnload, Handle);
  TILESMITH_IMPORT(module_function, cuModuleGetFunction, Handle*, Handle, const char*);
  TILESMITH_IMPORT(module_global, cuModuleGetGlobal_v2, Address*, std::size_t*, Handle,
                   const char*);
  TILESMITH_IMPORT(set_function_attribute, cuFuncSetAttribute, Handle, FunctionAttribute, int);
  TILESMITH_IMPORT(resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor, int*, Handle, int,
                   std::size_t);
  TILESMITH_IMPORT(resident_clusters, cuOccupancyMaxActiveClusters, int*, Handle,
                   const LaunchConfig*);
  TILESMITH_IMPORT(launch, cuLaunchKernelEx, const LaunchConfig*, Handle, void**, void**);
  TILESMITH_IMPORT(fill, cuMemsetD8Async, Address, unsigned char, std::size_t, Handle);
  TILESMITH_IMPORT(fill_words, cuMemsetD32Async, Address, unsigned, std::size_t, Handle);
  TILESMITH_IMPORT(copy, cuMemcpyDtoDAsync_v2, Address, Address, std::size_t, Handle);
  TILESMITH_IMPORT(create_texture, cuTexObjectCreate, std::uint64_t*, const PitchedResource*,
                   const TextureDescription*, const void*);
  TILESMITH_IMPORT(destroy_texture, cuTexObjectDestroy, std::uint64_t);
  TILESMITH_IMPORT(encode_tensor_map, cuTensorMapEncodeTiled, void*, int, std::uint32_t, Address,
                   const std::uint64_t*, const std::uint64_t*, const std::uint32_t*,
                   const std::uint32_t*, int, int, int, int);
  TILESMITH_IMPORT(replace_map_address, cuTensorMapReplaceAddress, void*, Address);

  std::string describe(int result) const {
    const char* text = nullptr;
    error_string(result, &text);
    return text != nullptr ? text : "CUDA error " + std::to_string(result);
  }

  Driver() {
    if (const int result = init(0); result != 0) throw Unavailable(describe(result));
  }
};

inline const Driver& driver() { return loaded<Driver>(); }

inline void check(int result, const char* doing) { gpu::check<Driver>(result, doing); }

inline int attribute(int device, DeviceAttribute which) {
  int value = 0;
  check(driver().device_attribute(&value, which, device), "querying the device");
  return value;
}

inline DeviceIdentity identify(int device) {
  std::array<char, 256> name{};
  check(driver().device_name(name.data(), 255, device), "querying the device");
  const int major = attribute(device, compute_capability_major);
  const int version = 10 * major + attribute(device, compute_capability_minor);
  // From Hopper on, the fastest instructions need the architecture-specific target.
  return {name.data(), "sm_" + std::to_string(version) + (major >= 9 ? "a" : ""),
          attribute(device, multiprocessor_count)};
}

// Makes a device's primary context current: the one that the CUDA runtime uses.
inline Handle enter_primary_context(int ordinal) {
  int device = 0;
  Handle context = nullptr;
  check(driver().device_get(&device, ordinal), "opening the device");
  check(driver().retain_primary_context(&context, device), "creating a context");
  check(driver().set_context(context), "entering the context");
  return context;
}

}  // namespace tilesmith::runtime::cuda
