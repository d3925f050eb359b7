// A driver and its CUPTI in one library, built with NVIDIA's headers. Device memory is host memory.
// As on a GPU, work waits in its stream until something waits for it, and a stream that records a
// graph may be neither waited for nor copied in. A kernel takes a microsecond for each block.
#include <cupti.h>
#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "fake_kernel.hpp"

namespace {

using Lock = std::lock_guard<std::recursive_mutex>;
std::recursive_mutex mutex;
std::map<CUdeviceptr, std::size_t> allocations;
std::map<CUstream, std::vector<std::function<void()>>> queues;
std::set<CUstream> recording;
std::set<CUpti_CallbackId> enabled;
CUpti_CallbackFunc subscriber = nullptr;
CUpti_BuffersCallbackRequestFunc request_buffer = nullptr;
CUpti_BuffersCallbackCompleteFunc complete_buffer = nullptr;
bool is_timing = false;
std::vector<CUpti_ActivityKernel9> records;

template <class Handle>
const FakeKernel& fake(Handle handle) {
  return *reinterpret_cast<const FakeKernel*>(handle);
}

CUresult enqueue(CUstream stream, const std::function<void()>& work) {
  const Lock lock(mutex);
  if (recording.count(stream) == 0) queues[stream].push_back(work);
  return CUDA_SUCCESS;
}

CUresult describe(const FakeKernel& kernel, bool as_function, size_t index, size_t* offset,
                  size_t* size) {
  if (kernel.is_function != as_function) return CUDA_ERROR_INVALID_HANDLE;
  if (index >= kernel.parameters.size()) return CUDA_ERROR_INVALID_VALUE;
  *offset = kernel.parameters[index][0];
  *size = kernel.parameters[index][1];
  return CUDA_SUCCESS;
}

CUresult launch(CUpti_CallbackId id, const void* parameters, const cuLaunchKernel_params& call) {
  const FakeKernel& kernel = fake(call.f);
  CUresult result = CUDA_SUCCESS;
  const auto call_back = [&](CUpti_ApiCallbackSite site) {
    const CUpti_CallbackData data{site, "launch", parameters, &result, kernel.symbol};
    if (enabled.count(id) > 0) subscriber(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  };
  call_back(CUPTI_API_ENTER);
  std::vector<char> packed(256);
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const auto [offset, size] = kernel.parameters[i];
    memcpy(
        &packed[offset],
        call.extra != nullptr ? static_cast<char*>(call.extra[3]) + offset : call.kernelParams[i],
        size);
  }
  enqueue(call.hStream, [=, &kernel] {
    kernel.run(packed.data(), &call.gridDimX, &call.blockDimX);
    CUpti_ActivityKernel9 record{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};
    record.start = 5000;
    record.end = record.start + 1000 * call.gridDimX * call.gridDimY;
    record.name = kernel.symbol;
    if (is_timing) records.push_back(record);
  });
  call_back(CUPTI_API_EXIT);
  return result;
}

}  // namespace

#define SHAPE                                                                                 \
  CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, \
      unsigned shared
#define VALUES f, gx, gy, gz, bx, by, bz, shared

extern "C" {

CUresult cuInit(unsigned) {
  static std::once_flag once;
  std::call_once(once, [] {
    const char* const path = getenv("CUDA_INJECTION64_PATH");
    if (path == nullptr) return;
    reinterpret_cast<int (*)()>(dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
  });
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = 13000;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(SHAPE, CUstream stream, void** arguments, void** extra) {
  const cuLaunchKernel_params call{VALUES, stream, arguments, extra};
  return launch(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &call, call);
}

CUresult cuLaunchKernel_ptsz(SHAPE, CUstream stream, void** arguments, void** extra) {
  const cuLaunchKernel_ptsz_params call{VALUES, stream, arguments, extra};
  return launch(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz, &call,
                {VALUES, CU_STREAM_PER_THREAD, arguments, extra});
}

CUresult cuLaunchCooperativeKernel(SHAPE, CUstream stream, void** arguments) {
  const cuLaunchCooperativeKernel_params call{VALUES, stream, arguments};
  return launch(CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel, &call,
                {VALUES, stream, arguments});
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* c, CUfunction f, void** arguments, void** extra) {
  const cuLaunchKernelEx_params call{c, f, arguments, extra};
  return launch(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, &call,
                {f, c->gridDimX, c->gridDimY, 1, c->blockDimX, c->blockDimY, 1, 0, c->hStream,
                 arguments, extra});
}

CUresult cuStreamSynchronize(CUstream stream) {
  const Lock lock(mutex);
  if (recording.count(stream) > 0) abort();
  for (const auto& work : queues[stream]) work();
  queues[stream].clear();
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  const Lock lock(mutex);
  for (const auto& each : queues) cuStreamSynchronize(each.first);
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  *stream = reinterpret_cast<CUstream>(new char);
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  recording.insert(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph*) {
  recording.erase(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  *status =
      recording.count(stream) > 0 ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*) { return CUDA_SUCCESS; }

CUresult cuGetErrorString(CUresult, const char** text) {
  *text = "planted failure";
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  const Lock lock(mutex);
  *address = CUdeviceptr(aligned_alloc(256, (bytes + 255) / 256 * 256));
  allocations[*address] = bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, size_t* bytes, CUdeviceptr address) {
  const Lock lock(mutex);
  for (const auto& [start, size] : allocations) {
    if (address < start || address >= start + size) continue;
    *base = start;
    *bytes = size;
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuMemcpyHtoD(CUdeviceptr target, const void* source, size_t bytes) {
  memcpy(reinterpret_cast<void*>(target), source, bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, size_t bytes, CUstream stream) {
  if (getenv("FAIL_COPY") != nullptr) return CUDA_ERROR_UNKNOWN;
  return enqueue(stream, [=] { cuMemcpyDtoH(target, source, bytes); });
}

CUresult cuMemcpyDtoH(void* target, CUdeviceptr source, size_t bytes) {
  memcpy(target, reinterpret_cast<void*>(source), bytes);
  return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  return describe(fake(function), true, index, offset, size);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t* offset, size_t* size) {
  return describe(fake(kernel), false, index, offset, size);
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  if (fake(kernel).is_function) return CUDA_ERROR_INVALID_HANDLE;
  *function = reinterpret_cast<CUfunction>(new FakeKernel{fake(kernel).symbol, true});
  return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule*, CUfunction function) {
  return fake(function).is_function ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule, const char* name) {
  void* const variable = dlsym(RTLD_DEFAULT, name);
  if (variable == nullptr) return CUDA_ERROR_NOT_FOUND;
  Dl_info place;
  void* symbol = nullptr;
  dladdr1(variable, &place, &symbol, RTLD_DL_SYMENT);
  *address = CUdeviceptr(variable);
  *bytes = static_cast<ElfW(Sym)*>(symbol)->st_size;
  return CUDA_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult, const char** text) {
  *text = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc callback, void*) {
  subscriber = callback;
  return getenv("PROFILED") != nullptr ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                                       : CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API) enabled.insert(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  request_buffer = request;
  complete_buffer = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  is_timing = kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t) {
  const Lock lock(mutex);
  uint8_t* buffer = nullptr;
  size_t bytes = 0;
  size_t most = 0;
  request_buffer(&buffer, &bytes, &most);
  const size_t used = records.size() * sizeof records[0];
  memcpy(buffer, records.data(), used);
  records.clear();
  complete_buffer(nullptr, 0, buffer, bytes, used);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  uint8_t* const next =
      *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + sizeof records[0];
  if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  *dropped = 0;
  return CUPTI_SUCCESS;
}

}  // extern "C"
