// The parts of CUPTI and of the driver that recording needs, declared here so that no toolkit is
// needed to build. The tests compare every layout and constant with NVIDIA's headers.
#pragma once

#include <cstdint>

#include "runtime/cuda_driver.hpp"
#include "runtime/shared_library.hpp"

namespace tilesmith::capture {

using runtime::find_function;
using runtime::cuda::CaptureMode;
using runtime::cuda::CaptureStatus;
using runtime::cuda::Handle;
using runtime::cuda::LaunchConfig;
using DevicePointer = unsigned long long;

inline constexpr int driver_domain = 1;
inline constexpr int concurrent_kernel = 10;
inline constexpr unsigned forced_flush = 1;
inline constexpr int cooperative_attribute = 2;

// The keys of a launch's `extra`.
inline constexpr std::uintptr_t extra_buffer = 1;
inline constexpr std::uintptr_t extra_size = 2;

enum CallbackId : std::uint32_t {
  launch_kernel = 307,
  launch_kernel_ptsz = 442,
  launch_cooperative = 477,
  launch_cooperative_ptsz = 478,
  launch_kernel_ex = 652,
  launch_kernel_ex_ptsz = 653,
  destroy_context = 322,
  reset_primary_context = 389,
  reset_primary_context_v2 = 545,
};

struct CallbackData {
  enum Site { enter = 0, exit = 1 } site;
  const char* function;
  const void* parameters;
  const int* result;
  const char* symbol;
};

// A cooperative launch's are the same, without `extra`.
struct LaunchParameters {
  Handle kernel;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  Handle stream;
  void** arguments;
  void** extra;
};

struct LaunchExParameters {
  const LaunchConfig* config;
  Handle kernel;
  void** arguments;
  void** extra;
};

// The start that the kernel records of CUDA 12 and 13 have in common.
struct KernelActivity {
  int kind;
  std::array<char, 12> before_start;
  std::uint64_t start_ns;
  std::uint64_t end_ns;
  std::array<char, 72> before_symbol;
  const char* symbol;
};

struct Cupti {
  using Callback = void (*)(void*, int, CallbackId, const CallbackData*);
  using BufferRequested = void (*)(std::uint8_t**, std::size_t*, std::size_t*);
  using BufferCompleted = void (*)(Handle, std::uint32_t, std::uint8_t*, std::size_t, std::size_t);

  void* library;
  TILESMITH_IMPORT(result_string, cuptiGetResultString, int, const char**);
  TILESMITH_IMPORT(subscribe, cuptiSubscribe, Handle*, Callback, void*);
  TILESMITH_IMPORT(enable_callback, cuptiEnableCallback, std::uint32_t, Handle, int, CallbackId);
  TILESMITH_IMPORT(register_buffers, cuptiActivityRegisterCallbacks, BufferRequested,
                   BufferCompleted);
  TILESMITH_IMPORT(enable_activity, cuptiActivityEnable, int);
  TILESMITH_IMPORT(flush, cuptiActivityFlushAll, std::uint32_t);
  TILESMITH_IMPORT(next_record, cuptiActivityGetNextRecord, std::uint8_t*, std::size_t,
                   KernelActivity**);
  TILESMITH_IMPORT(dropped_records, cuptiActivityGetNumDroppedRecords, Handle, std::uint32_t,
                   std::size_t*);
};

// The sizes of parameters came with the driver of CUDA 12.4.
struct Driver {
  void* const library = runtime::open_library({"libcuda.so.1"});
  TILESMITH_IMPORT(error_string, cuGetErrorString, int, const char**);
  TILESMITH_IMPORT(is_capturing, cuStreamIsCapturing, Handle, CaptureStatus*);
  TILESMITH_IMPORT(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, CaptureMode*);
  TILESMITH_IMPORT(synchronize, cuStreamSynchronize, Handle);
  TILESMITH_IMPORT(download, cuMemcpyDtoHAsync_v2, void*, DevicePointer, std::size_t, Handle);
  TILESMITH_IMPORT(address_range, cuMemGetAddressRange_v2, DevicePointer*, std::size_t*,
                   DevicePointer);
  TILESMITH_IMPORT(function_parameter, cuFuncGetParamInfo, Handle, std::size_t, std::size_t*,
                   std::size_t*);
  TILESMITH_IMPORT(kernel_parameter, cuKernelGetParamInfo, Handle, std::size_t, std::size_t*,
                   std::size_t*);
  TILESMITH_IMPORT(kernel_function, cuKernelGetFunction, Handle*, Handle);
  TILESMITH_IMPORT(function_module, cuFuncGetModule, Handle*, Handle);
  TILESMITH_IMPORT(module_variable, cuModuleGetGlobal_v2, DevicePointer*, std::size_t*, Handle,
                   const char*);
};

}  // namespace tilesmith::capture
