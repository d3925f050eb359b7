#include <fmt/format.h>

#include "runtime/cuda_module.hpp"
#include "tuner/cuda/cuda.hpp"

namespace tilesmith {
namespace {

namespace cuda = runtime::cuda;
using cuda::check;
using cuda::Handle;
using runtime::find_function;

// What tuning needs of the driver, beyond launching.
struct Extras {
  void* const library = cuda::driver().library;
  TILESMITH_IMPORT(version, cuDriverGetVersion, int*);
  TILESMITH_IMPORT(device_count, cuDeviceGetCount, int*);
  TILESMITH_IMPORT(memory_info, cuMemGetInfo_v2, std::size_t*, std::size_t*);
  TILESMITH_IMPORT(allocate, cuMemAlloc_v2, Address*, std::size_t);
  TILESMITH_IMPORT(free, cuMemFree_v2, Address);
  TILESMITH_IMPORT(download, cuMemcpyDtoHAsync_v2, void*, Address, std::size_t, Handle);
  TILESMITH_IMPORT(create_stream, cuStreamCreate, Handle*, unsigned);
  TILESMITH_IMPORT(synchronize, cuStreamSynchronize, Handle);
  TILESMITH_IMPORT(create_event, cuEventCreate, Handle*, unsigned);
  TILESMITH_IMPORT(record_event, cuEventRecordWithFlags, Handle, Handle, unsigned);
  TILESMITH_IMPORT(elapsed, cuEventElapsedTime, float*, Handle, Handle);
  TILESMITH_IMPORT(begin_capture, cuStreamBeginCapture_v2, Handle, cuda::CaptureMode);
  TILESMITH_IMPORT(end_capture, cuStreamEndCapture, Handle, Handle*);
  TILESMITH_IMPORT(instantiate, cuGraphInstantiateWithFlags, Handle*, Handle, unsigned long long);
  TILESMITH_IMPORT(upload_graph, cuGraphUpload, Handle, Handle);
  TILESMITH_IMPORT(launch_graph, cuGraphLaunch, Handle, Handle);
  TILESMITH_IMPORT(destroy_graph, cuGraphDestroy, Handle);
  TILESMITH_IMPORT(destroy_executable, cuGraphExecDestroy, Handle);
};

constexpr unsigned non_blocking_stream = 1;
constexpr unsigned event_as_graph_node = 1;  // CU_EVENT_RECORD_EXTERNAL

// The driver API knows only the CUDA version that it supports. NVML knows the release.
std::string driver_name(const Extras& api) {
  int version = 0;
  api.version(&version);
  std::string supported = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
  try {
    void* nvml = runtime::open_library({"libnvidia-ml.so.1"});
    std::array<char, 80> release{};
    if (find_function<int()>(nvml, "nvmlInit_v2")() != 0) return supported;
    find_function<int(char*, unsigned)>(nvml, "nvmlSystemGetDriverVersion")(release.data(), 80);
    find_function<int()>(nvml, "nvmlShutdown")();
    return fmt::format("{} ({})", release.data(), supported);
  } catch (const runtime::Unavailable&) {
    return supported;
  }
}

// Its context, stream and events end with the worker process.
class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int index) {
    int count = 0;
    api_.device_count(&count);
    if (index >= count) throw runtime::Unavailable(fmt::format("the driver sees {} GPU(s)", count));
    cuda::enter_primary_context(index);
    check(api_.create_stream(&stream_, non_blocking_stream), "creating a stream");
    for (Handle* event : {&start_, &stop_}) check(api_.create_event(event, 0), "creating an event");
    int device = 0;
    check(cuda::driver().context_device(&device), "finding the device");
    const runtime::DeviceIdentity identity = cuda::identify(device);
    info_ = {{"cuda", identity.name, identity.architecture, identity.sm_count},
             driver_name(api_),
             static_cast<Integer>(memory().second),
             cuda::attribute(device, cuda::l2_cache_size)};
  }

  const DeviceInfo& info() const override { return info_; }

  Memory allocate(Integer bytes) override {
    Address address = 0;
    if (const int result = api_.allocate(&address, std::max<Integer>(bytes, 1)); result != 0) {
      throw DeviceError(fmt::format("allocating {} MiB with {} MiB free: {}", bytes >> 20,
                                    memory().first >> 20, cuda::driver().describe(result)));
    }
    return {address, bytes, {nullptr, [this, address](void*) { api_.free(address); }}};
  }

  Code load(std::string_view image) override { return load_code<cuda::Module>(image); }

  void run(const Job& job) override { job(stream_); }

  void fill(Address target, unsigned char byte, Integer bytes) override {
    if (bytes > 0) check(cuda::driver().fill(target, byte, bytes, stream_), "filling memory");
  }

  void copy(Address target, Address source, Integer bytes) override {
    if (bytes > 0) check(cuda::driver().copy(target, source, bytes, stream_), "copying memory");
  }

  void download(void* target, Address source, Integer bytes) override {
    check(api_.download(target, source, bytes, stream_), "running");
    synchronize();
  }

  void synchronize() override { check(api_.synchronize(stream_), "running"); }

  // The events are nodes of the graph, so the host's time to launch it is never measured.
  Replay record(std::function<void()> untimed, std::function<void()> timed) override {
    const std::shared_ptr<void> graph = capture([&] {
      untimed();
      check(api_.record_event(start_, stream_, event_as_graph_node), "recording an event");
      timed();
      check(api_.record_event(stop_, stream_, event_as_graph_node), "recording an event");
    });
    Handle handle = nullptr;
    check(api_.instantiate(&handle, graph.get(), 0), "instantiating a graph");
    const std::shared_ptr<void> executable(handle, api_.destroy_executable);
    check(api_.upload_graph(handle, stream_), "uploading a graph");
    return [this, executable] {
      check(api_.launch_graph(executable.get(), stream_), "launching a graph");
      synchronize();
      float ms = 0;
      check(api_.elapsed(&ms, start_, stop_), "reading the events");
      return static_cast<double>(ms);
    };
  }

 private:
  std::shared_ptr<void> capture(const std::function<void()>& work) {
    Handle graph = nullptr;
    check(api_.begin_capture(stream_, cuda::capture_relaxed), "capturing a graph");
    try {
      work();
    } catch (const DeviceError&) {
      if (api_.end_capture(stream_, &graph) == 0) api_.destroy_graph(graph);
      throw;
    }
    check(api_.end_capture(stream_, &graph), "capturing a graph");
    return {graph, api_.destroy_graph};
  }

  // Free and total bytes.
  std::pair<std::size_t, std::size_t> memory() const {
    std::pair<std::size_t, std::size_t> bytes;
    api_.memory_info(&bytes.first, &bytes.second);
    return bytes;
  }

  Extras api_;
  DeviceInfo info_;
  Handle stream_ = nullptr;
  Handle start_ = nullptr;
  Handle stop_ = nullptr;
};

}  // namespace

std::unique_ptr<Device> open_cuda_device(int index) { return std::make_unique<CudaDevice>(index); }

}  // namespace tilesmith
